#pragma once

#include <cstdint>
#include <span>

#include "detect/detection.h"

namespace dusknet {

/// Running totals of how many labels have a proposal on them, whatever its class.
struct RecallMeter {
    static constexpr float iou_threshold = 0.5F;

    int64_t images = 0;
    int64_t proposals = 0;
    int64_t labels = 0;
    int64_t found = 0;
    double iou_sum = 0;  // of each label's best proposal

    void add(std::span<const Detection> detections, std::span<const Truth> truths);

    double proposals_per_image() const;
    double average_iou() const;
    double recall() const;
};

}  // namespace dusknet
