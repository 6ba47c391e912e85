#pragma once

#include <vector>

#include "evaluate/evaluation.h"
#include "runtime/model.h"

namespace dusknet {

/// The middle 95% of a bootstrap distribution.
struct ConfidenceInterval {
    double low = 0;
    double high = 0;
};

ConfidenceInterval interval_of(const std::vector<double>& resampled);

struct Accuracy {
    double map = 0;                 // over the IoUs from 0.50 to 0.95
    double map50 = 0;               // Darknet's
    std::vector<double> resampled;  // `map` on each bootstrap sample; every model meets the same samples
    int steps = 0;                  // of the training that led to it
    double boxes_ms = 0;            // decoding and NMS at the usual threshold: the 95th percentile over the images
};

/// The mAP is as `detector map` measures it.
Accuracy measure_accuracy(const Model& model, const GroundTruth& truth, const PlanOptions& engine);

}  // namespace dusknet
