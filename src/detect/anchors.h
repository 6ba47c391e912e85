#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/head.h"

namespace dusknet {

struct AnchorFit {
    std::vector<Anchor> anchors;  // by area, ascending
    double average_iou = 0;       // of each box with its nearest anchor
};

/// Clusters the sizes of boxes by k-means, with 1 - IoU as the distance. Boxes without area are left out. Throws if
/// there are fewer different sizes than `clusters`.
AnchorFit fit_anchors(std::span<const Anchor> boxes, int clusters, uint64_t seed = 0);

}  // namespace dusknet
