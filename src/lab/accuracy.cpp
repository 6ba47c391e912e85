#include "lab/accuracy.h"

#include <algorithm>
#include <utility>

#include "core/percentile.h"
#include "train/map_evaluator.h"

namespace dusknet {
namespace {

/// A pass of its own, since mAP's low threshold gives NMS far more boxes than a user's does.
double time_boxes(const MapEvaluator& evaluator, const Parameters& parameters) {
    constexpr size_t most_images = 200;
    std::vector<double> times;
    evaluator.predict(std::min(evaluator.images(), most_images), parameters, {}, [&](const ImageResult& result) {
        times.push_back(result.prediction.timings.boxes_ms + result.prediction.timings.nms_ms);
    });
    return percentile_of(times, 95);
}

}  // namespace

ConfidenceInterval interval_of(const std::vector<double>& resampled) {
    return {percentile_of(resampled, 2.5), percentile_of(resampled, 97.5)};
}

Accuracy measure_accuracy(const Model& model, const AnswerKey& answers, const PlanOptions& engine) {
    Team team(engine.threads);
    const MapEvaluator evaluator(model, answers, model.size(), PrecisionOptions().iou_threshold, engine, team);
    Metrics metrics = evaluator.measure_with_bootstrap(model.parameters());
    return {.map = metrics.coco_ap,
            .map50 = metrics.map,
            .resampled = std::move(metrics.resampled),
            .boxes_ms = time_boxes(evaluator, model.parameters())};
}

}  // namespace dusknet
