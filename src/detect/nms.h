#pragma once

#include <vector>

#include "core/shape.h"
#include "detect/detection.h"
#include "graph/head.h"

namespace dusknet {

struct NmsOptions {
    float max_overlap = 0.45F;
    OverlapRule rule;
    bool agnostic = false;  // boxes suppress those of other classes too
    Size units{1, 1};       // the image's extent in the units in which distances are measured
};

float overlap(const Box& a, const Box& b, const OverlapRule& rule);

/// Non-maximum suppression: going from best to worst, each surviving detection removes the worse ones that overlap it
/// by more than the limit. Returns the survivors, best first.
std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, const NmsOptions& options);

}  // namespace dusknet
