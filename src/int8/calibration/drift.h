#pragma once

#include <vector>

#include "detect/detection.h"
#include "int8/calibration/images.h"
#include "runtime/plan.h"

namespace dusknet {

/// Tells, without labels, how far a network's predictions lie from those of the float network.
///
/// The drift is the root of the summed squares of the changes in the best scores, as a share of the same for the scores
/// themselves. A box that moves counts as if it had lost the part of its score that no longer overlaps.
class DriftMeter {
public:
    /// Runs the images side by side on `thread_pool`, which must outlive the meter, as must `images`.
    DriftMeter(const Graph& graph, const Parameters& parameters, PlanOptions options, CalibrationImages images,
               ThreadPool& thread_pool);

    /// Over the first `images`, or all if there are fewer.
    double drift(const Graph& graph, const Parameters& parameters, size_t images = SIZE_MAX) const;

private:
    /// For one image. A classifier's scores are detections without a box.
    struct Predictions {
        float floor = 0;              // lower scores count as this one
        std::vector<Detection> best;  // by box and class
    };

    std::vector<Predictions> predictions_of(const Graph& graph, const Parameters& parameters, size_t images) const;

    PlanOptions options_;
    CalibrationImages images_;
    ThreadPool& thread_pool_;
    std::vector<Predictions> expected_;
};

}  // namespace dusknet
