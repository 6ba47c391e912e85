#include "detect/anchors.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "core/error.h"
#include "core/random.h"
#include "detect/ratio.h"

namespace dusknet {
namespace {

constexpr int max_rounds = 1000;

float area_of(Anchor size) { return size.width * size.height; }

float concentric_iou(Anchor a, Anchor b) {
    const float shared = std::min(a.width, b.width) * std::min(a.height, b.height);
    return shared / (area_of(a) + area_of(b) - shared);
}

struct Nearest {
    size_t index = 0;
    float iou = 0;
};

Nearest nearest_to(Anchor box, std::span<const Anchor> centres) {
    Nearest best;
    for (size_t index = 0; index < centres.size(); ++index) {
        const float iou = concentric_iou(box, centres[index]);
        if (iou > best.iou) best = {index, iou};
    }
    return best;
}

/// k-means++: each centre is a box drawn with a chance that grows with its distance from the centres so far.
std::vector<Anchor> spread_centres(std::span<const Anchor> boxes, int clusters, Random& random) {
    std::vector<Anchor> centres;
    std::vector<double> distance(boxes.size(), 1);
    std::vector<double> cumulative(boxes.size());
    while (std::ssize(centres) < clusters) {
        std::transform_inclusive_scan(distance.begin(), distance.end(), cumulative.begin(), std::plus(),
                                      [](double d) { return d * d; });
        if (boxes.empty() || cumulative.back() == 0) {
            throw Error(
                fmt::format("cannot make {} anchors from boxes of {} different sizes", clusters, centres.size()),
                "label more objects, or ask for fewer clusters");
        }
        const auto drawn = std::ranges::upper_bound(cumulative, random.uniform(0, 1) * cumulative.back());
        centres.push_back(boxes[drawn - cumulative.begin()]);
        for (size_t i = 0; i < boxes.size(); ++i) {
            distance[i] = std::min<double>(distance[i], 1 - concentric_iou(boxes[i], centres.back()));
        }
    }
    return centres;
}

/// Moves each centre to the mean of the boxes nearest to it, and says whether any moved.
bool move_centres(std::span<const Anchor> boxes, std::span<Anchor> centres) {
    struct Cluster {
        double width = 0;
        double height = 0;
        int64_t boxes = 0;
    };
    std::vector<Cluster> clusters(centres.size());
    for (const Anchor box : boxes) {
        Cluster& cluster = clusters[nearest_to(box, centres).index];
        cluster = {cluster.width + box.width, cluster.height + box.height, cluster.boxes + 1};
    }
    bool moved = false;
    for (size_t i = 0; i < centres.size(); ++i) {
        const Cluster& cluster = clusters[i];
        if (cluster.boxes == 0) continue;
        const Anchor mean{static_cast<float>(ratio(cluster.width, cluster.boxes)),
                          static_cast<float>(ratio(cluster.height, cluster.boxes))};
        moved = moved || mean.width != centres[i].width || mean.height != centres[i].height;
        centres[i] = mean;
    }
    return moved;
}

}  // namespace

AnchorFit fit_anchors(std::span<const Anchor> boxes, int clusters, uint64_t seed) {
    std::vector<Anchor> sizes;
    std::ranges::copy_if(boxes, std::back_inserter(sizes),
                         [](Anchor box) { return box.width > 0 && area_of(box) > 0; });
    Random random(seed);
    std::vector<Anchor> centres = spread_centres(sizes, clusters, random);
    for (int round = 0; round < max_rounds; ++round) {
        if (!move_centres(sizes, centres)) break;
    }
    std::ranges::stable_sort(centres, {}, area_of);
    double iou_sum = 0;
    for (const Anchor box : sizes) iou_sum += nearest_to(box, centres).iou;
    return {centres, ratio(iou_sum, std::ssize(sizes))};
}

}  // namespace dusknet
