#pragma once

#include <unordered_map>
#include <vector>

#include "core/oriented_box.h"
#include "detect/nms.h"

namespace dusknet {

/// By `box_id`.
using OrientedBoxes = std::unordered_map<int, OrientedBox>;

/// ProbIoU (Llerena et al., arXiv 2106.06072): 1 less the Hellinger distance between two Gaussians, each with the mean
/// and the covariance of a box. It is the same in any units.
float probabilistic_iou(const OrientedBox& a, const OrientedBox& b);

/// Fast NMS (Bolya et al., arXiv 1904.02689) by that overlap, as the publishers of such models have it: a detection
/// goes if any better one overlaps it by more than the limit, even one that goes itself. Each detection's own box must
/// be the upright one round its corners. Returns the survivors, best first.
std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, const NmsOptions& options,
                                         const OrientedBoxes& boxes);

}  // namespace dusknet
