#include "detect/nms.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "detect/box_index.h"

namespace dusknet {

float overlap(const Box& a, const Box& b, const OverlapRule& rule) {
    if (!rule.penalises_distance) return iou(a, b);
    const auto squared = [](float x, float y) { return x * x + y * y; };
    const float diagonal = squared(std::max(a.right(), b.right()) - std::min(a.left(), b.left()),
                                   std::max(a.bottom(), b.bottom()) - std::min(a.top(), b.top()));
    return iou(a, b) - (diagonal > 0 ? std::pow(squared(a.x - b.x, a.y - b.y) / diagonal, rule.beta) : 0);
}

std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, const NmsOptions& options) {
    if (options.max_overlap >= 1) {
        sort_by_rank(detections);
        return detections;
    }
    const auto in_units = [&](const Detection& detection) {
        return detection.box.scaled(static_cast<float>(options.units.width), static_cast<float>(options.units.height));
    };
    BoxIndex index;
    std::vector<uint8_t> settled;
    std::vector<Detection> survivors;
    for_each_ranked_group(detections, options.agnostic, [&](std::span<const Detection> ranked) {
        index.assign(ranked);
        settled.assign(ranked.size(), 0);
        for (size_t rank = 0; rank < ranked.size(); ++rank) {
            if (std::exchange(settled[rank], 1) != 0) continue;
            const Detection& best = survivors.emplace_back(ranked[rank]);
            // No rule gives more than the IoU.
            index.for_each_overlapping(best.box, options.max_overlap, [&](int other) {
                if (settled[other] != 0) return;
                if (overlap(in_units(best), in_units(ranked[other]), options.rule) > options.max_overlap)
                    settled[other] = 1;
            });
        }
    });
    detections = std::vector<Detection>();  // makes room for the sort
    sort_by_rank(survivors);
    return survivors;
}

}  // namespace dusknet
