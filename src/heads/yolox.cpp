#include "heads/yolox.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>
#include <utility>

#include "heads/branches.h"
#include "heads/loss_parts.h"

namespace dusknet::heads {
namespace {

/// A cell, in the table of the joined scales, that might predict a label.
struct Pairing {
    int64_t offset = 0;  // of its first channel
    Size grid;
    Box box;  // that it predicts now
    const Label* label = nullptr;
    float iou = 0;
    float cost = 0;
};

/// SimOTA: a label takes its cheapest cells, and as many of them as its ten best IoUs add up to.
class SimOta {
public:
    SimOta(const YoloxHead& kind, int classes, std::span<const float> raw)
        : kind_(kind), classes_(classes), raw_(raw) {}

    /// A cell that several labels take goes to the one for which it is cheapest.
    std::vector<Pairing> assign(std::span<const Label> labels) const {
        std::vector<Pairing> all;
        for (const Label& label : labels) {
            if (has_area(label)) std::ranges::copy(cheapest_cells(label), std::back_inserter(all));
        }
        std::ranges::sort(all, {}, [](const Pairing& pair) { return std::tuple(pair.offset, pair.cost, pair.label); });
        const auto same_cell = [](const Pairing& a, const Pairing& b) { return a.offset == b.offset; };
        all.erase(std::unique(all.begin(), all.end(), same_cell), all.end());
        return all;
    }

private:
    std::vector<Pairing> cheapest_cells(const Label& label) const {
        constexpr ptrdiff_t most_cells = 10;
        std::vector<Pairing> found = cells_near(label);
        const auto best = found.begin() + std::min(most_cells, std::ssize(found));
        std::ranges::partial_sort(found, best, std::greater(), &Pairing::iou);
        float overlaps = 0;
        for (auto pair = found.begin(); pair != best; ++pair) overlaps += pair->iou;

        std::ranges::sort(found, {}, [](const Pairing& pair) { return std::pair(pair.cost, pair.offset); });
        found.resize(std::min(found.size(), std::max<size_t>(1, static_cast<size_t>(overlaps))));
        return found;
    }

    /// The 3x3 around the label's centre, at each scale.
    std::vector<Pairing> cells_near(const Label& label) const {
        std::vector<Pairing> found;
        int64_t first_cell = 0;
        for (const Size grid : kind_.grids) {
            const auto [row, column, slot] = cell_of(label, grid);
            for (int y = std::max(row - 1, 0); y < std::min(row + 2, grid.height); ++y) {
                for (int x = std::max(column - 1, 0); x < std::min(column + 2, grid.width); ++x)
                    found.push_back(pairing(first_cell, grid, y * grid.width + x, label));
            }
            first_cell += int64_t{grid.width} * grid.height;
        }
        return found;
    }

    Pairing pairing(int64_t first_cell, Size grid, int cell, const Label& label) const {
        constexpr float iou_weight = 3;
        constexpr float least = 1e-8F;
        const int64_t offset = (first_cell + cell) * (Entries::first_class + classes_);
        const auto raw = [&](int entry) { return raw_[offset + entry]; };
        const Box box = kind_.decoder.box<ScalarMath>(raw, prior_of(grid, cell));
        const float overlap = iou(box, box_of(label));

        const float objectness = ScalarMath::logistic(raw(Entries::objectness));
        float cost = -iou_weight * std::log(overlap + least);
        for (int k = 0; k < classes_; ++k) {
            const float score = std::sqrt(objectness * ScalarMath::logistic(raw(Entries::first_class + k)));
            cost -= std::log((k == label.class_id ? score : 1 - score) + least);
        }
        // NaN from a diverged network would break the sorting. The loss reports the divergence.
        if (!std::isfinite(cost)) return {offset, grid, box, &label};
        return {offset, grid, box, &label, overlap, cost};
    }

    const YoloxHead& kind_;
    int classes_;
    std::span<const float> raw_;
};

/// 1 - IoU²
double squared_iou_loss(const Pairing& pair, float weight, std::span<float> delta) {
    if (pair.iou == 0) return weight;
    const auto [x, y, width, height] = by_centre_and_extent(iou_gradient(pair.box, box_of(*pair.label)));
    const float pull = 2 * weight * pair.iou;
    delta[Entries::x] += pull * as_fraction(x, pair.grid.width);
    delta[Entries::y] += pull * as_fraction(y, pair.grid.height);
    delta[Entries::width] += pull * width * pair.box.width;
    delta[Entries::height] += pull * height * pair.box.height;
    return weight * (1 - pair.iou * pair.iou);
}

}  // namespace

ValueId YoloxHead::read(LayerContext& layer) {
    Keys& keys = layer.keys();
    keys.require("classes");
    const int classes = keys.integer("classes", 1, limits::channels);
    YoloxHead kind{{keys.choice("score", {"product", "geometric_mean"}) == "geometric_mean"}};
    kind.iou_normalizer = layer.training_keys().real_within("iou_normalizer", kind.iou_normalizer, 0);
    const std::vector<Size> grids = grids_of(layer, read_scales(layer, "boxes"));
    kind.grids = grids;
    const std::vector<ValueId> boxes = read_branch(layer, "boxes", grids, 4, "a centre and a size");
    const std::vector<ValueId> objectness = read_branch(layer, "objectness", grids, 1, "one logit");
    const std::vector<ValueId> scores = read_scores(layer, grids, classes);
    const std::vector<Extras> extras = read_extras(layer, grids, 1, 0);

    std::vector<ValueId> raw;
    raw.reserve(grids.size());
    for (int scale = 0; scale < std::ssize(grids); ++scale) {
        kind.objectness_branch = objectness[scale];
        kind.class_branch = scores[scale];
        raw.push_back(layer.add_head({.kind = kind,
                                      .classes = classes,
                                      .grid = grids[scale],
                                      .scores_layer = layer_of(layer.graph(), scores[scale]),
                                      .scale = scale,
                                      .extras = extras[scale]},
                                     layer.emit(Concat{}, {boxes[scale], objectness[scale], scores[scale]})));
    }
    return raw.front();
}

std::vector<InitialBiases> YoloxHead::initial_biases(const Head& head) const {
    constexpr float prior = 0.01F;
    return {{objectness_branch, {logit(prior)}}, {class_branch, std::vector<float>(head.classes, logit(prior))}};
}

double YoloxHead::loss(const Head& head, const LossInput& input, View delta) const {
    const std::span<const float> raw(input.raw.data, input.raw.shape.count());
    const std::span<float> deltas(delta.data, raw.size());
    const std::vector<Pairing> pairs = SimOta(*this, head.classes, raw).assign(input.labels);
    const float unit = 1 / std::max(static_cast<float>(pairs.size()), 1.0F);

    const auto as_background = [&](size_t first, size_t count) {
        return background_loss(raw.subspan(first, count), unit, deltas.subspan(first, count));
    };
    // A cross-entropy is linear in its target, so this adds to what `as_background` has done.
    const auto raise_target = [&](size_t entry, float target) {
        deltas[entry] += unit * target;
        return -unit * target * raw[entry];
    };
    double cost = 0;
    for (size_t entry = Entries::objectness; entry < raw.size(); entry += Entries::first_class + head.classes)
        cost += as_background(entry, 1);
    for (const Pairing& pair : pairs) {
        cost += squared_iou_loss(pair, unit * iou_normalizer, deltas.subspan(pair.offset));
        cost += raise_target(pair.offset + Entries::objectness, 1);
        cost += as_background(pair.offset + Entries::first_class, head.classes);
        cost += raise_target(pair.offset + Entries::first_class + pair.label->class_id, pair.iou);
    }
    return cost;
}

}  // namespace dusknet::heads
