#include "lab/accuracy.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/percentile.h"
#include "core/stopwatch.h"
#include "runtime/contention.h"
#include "train/map_evaluator.h"

namespace dusknet {
namespace {

/// A pass of its own, since mAP's low threshold gives NMS far more boxes than a user's does. On a busy machine each
/// image gets its shortest time of several: it is seldom interrupted every time.
double time_boxes(const MapEvaluator& evaluator, const Parameters& parameters, int threads) {
    constexpr size_t most_images = 200;
    std::vector<double> times(std::min(evaluator.images(), most_images), std::numeric_limits<double>::infinity());
    for (int attempt = 0; attempt < timing_attempts; ++attempt) {
        const ContentionWatch watch(threads);
        const Stopwatch stopwatch;
        evaluator.predict(times.size(), parameters, {}, [&](size_t index, const Result& result) {
            const auto& timings = result.timings;
            times[index] = std::min<double>(times[index], timings.boxes_ms + timings.nms_ms);
        });
        if (!watch.was_busy(stopwatch.elapsed_ms())) break;
    }
    return percentile_of(times, 95);
}

}  // namespace

Accuracy measure_accuracy(const Model& model, const GroundTruth& truth, const PlanOptions& engine) {
    const MapEvaluator evaluator(model, truth, model.size(), PrecisionOptions().iou_threshold, engine);
    Metrics metrics = evaluator.measure_with_bootstrap(model.parameters());
    return {.map = metrics.coco_ap,
            .map50 = metrics.map,
            .resampled = std::move(metrics.resampled),
            .boxes_ms = time_boxes(evaluator, model.parameters(), engine.threads)};
}

}  // namespace dusknet
