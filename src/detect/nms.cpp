#include "detect/nms.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace dusknet {
namespace {

/// Sorts boxes into square cells by their centres, so that each is compared only with those near it.
class CentreGrid {
public:
    struct Entry {
        Box box;
        int rank = 0;
    };

    explicit CentreGrid(std::span<const Detection> ranked)
        : side_(static_cast<int>(std::sqrt(static_cast<double>(ranked.size()) / boxes_per_cell)) + 1),
          starts_(side_ * side_ + 1),
          entries_(ranked.size()) {
        const auto cell_of = [&](const Box& box) { return line_of(box.y) * side_ + line_of(box.x); };
        for (const Detection& detection : ranked) ++starts_[cell_of(detection.box)];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (int rank = 0; rank < std::ssize(ranked); ++rank) {
            entries_[--starts_[cell_of(ranked[rank].box)]] = {ranked[rank].box, rank};
        }
    }

    /// Visits at least the entries whose centres lie in `region`.
    template <class Visit>
    void for_each_in(const Box& region, const Visit& visit) const {
        const int left = line_of(region.left());
        const int right = line_of(region.right());
        for (int row = line_of(region.top()), bottom = line_of(region.bottom()); row <= bottom; ++row) {
            for (int i = starts_[row * side_ + left]; i < starts_[row * side_ + right + 1]; ++i) visit(entries_[i]);
        }
    }

private:
    static constexpr int boxes_per_cell = 4;

    int line_of(float position) const {
        return std::min(static_cast<int>(std::clamp(position, 0.0F, 1.0F) * static_cast<float>(side_)), side_ - 1);
    }

    int side_;
    std::vector<int> starts_;
    std::vector<Entry> entries_;
};

/// If two boxes have an IoU above t, then each one's centre lies within the other enlarged (1 - t) / t times.
float reach_for(float max_overlap) {
    constexpr float everywhere = 1e18F;
    constexpr float rounding = 0.01F;
    return max_overlap > 0 ? std::min((1 - max_overlap) / max_overlap + rounding, everywhere) : everywhere;
}

void keep_maxima(std::span<const Detection> ranked, const NmsOptions& options, std::vector<Detection>& survivors) {
    const CentreGrid grid(ranked);
    const float reach = reach_for(options.max_overlap);
    const auto in_units = [&](const Box& box) {
        return box.scaled(static_cast<float>(options.units.width), static_cast<float>(options.units.height));
    };
    std::vector<uint8_t> settled(ranked.size());
    for (size_t rank = 0; rank < ranked.size(); ++rank) {
        if (std::exchange(settled[rank], 1) != 0) continue;
        survivors.push_back(ranked[rank]);
        const Box& box = ranked[rank].box;
        grid.for_each_in({box.x, box.y, box.width * reach, box.height * reach}, [&](const CentreGrid::Entry& other) {
            // No rule gives more than the IoU, which is cheap.
            if (settled[other.rank] != 0 || iou(box, other.box) <= options.max_overlap) return;
            if (overlap(in_units(box), in_units(other.box), options.rule) > options.max_overlap)
                settled[other.rank] = 1;
        });
    }
}

}  // namespace

float overlap(const Box& a, const Box& b, const OverlapRule& rule) {
    if (!rule.penalises_distance) return iou(a, b);
    const auto squared = [](float x, float y) { return x * x + y * y; };
    const float diagonal = squared(std::max(a.right(), b.right()) - std::min(a.left(), b.left()),
                                   std::max(a.bottom(), b.bottom()) - std::min(a.top(), b.top()));
    return iou(a, b) - (diagonal > 0 ? std::pow(squared(a.x - b.x, a.y - b.y) / diagonal, rule.beta) : 0);
}

std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, const NmsOptions& options) {
    std::vector<Detection> survivors;
    for_each_ranked_group(detections, options.agnostic,
                          [&](std::span<const Detection> ranked) { keep_maxima(ranked, options, survivors); });
    std::ranges::sort(survivors, ranks_before);
    return survivors;
}

}  // namespace dusknet
