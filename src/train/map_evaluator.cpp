#include "train/map_evaluator.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/random.h"
#include "core/stopwatch.h"
#include "image/codecs/decode.h"
#include "image/tiles.h"

namespace dusknet {
namespace {

/// The detections that COCO's AP counts. A barely trained network gives thousands more.
std::vector<Detection> best_of_each_class(std::vector<Detection> detections) {
    constexpr size_t counted = 100;
    std::vector<Detection> kept;
    for_each_ranked_group(detections, false, [&](std::span<const Detection> ranked) {
        kept.insert(kept.end(), ranked.begin(), ranked.begin() + std::min(ranked.size(), counted));
    });
    return kept;
}

}  // namespace

MapEvaluator::MapEvaluator(const Model& model, const GroundTruth& truth, Size size, float iou_threshold,
                           PlanOptions engine)
    : model_(model),
      truth_(truth),
      graph_(model.lower(size)),
      tile_(tile_for(model, {}, size)),
      iou_threshold_(iou_threshold),
      engine_(std::move(engine)) {
    // One image on each core, however few there are.
    engine_.batch = std::max<size_t>(images(), engine_.threads);
}

Metrics MapEvaluator::measure(const Parameters& parameters) const { return measure_with(parameters, {}); }

Metrics MapEvaluator::measure_with_bootstrap(const Parameters& parameters) const {
    constexpr int samples = 400;
    std::vector<PrecisionMeter> each_image;
    const auto keep = [&](size_t image, const std::vector<Detection>& found) {
        truth_.match(image, best_of_each_class(found), each_image.emplace_back(model_.classes(), PrecisionOptions{}));
    };
    Metrics metrics = measure_with(parameters, {.on_image = keep});
    const int count = static_cast<int>(each_image.size());
    Random random(0);
    for (int sample = 0; sample < samples; ++sample) {
        PrecisionMeter meter(model_.classes(), {});
        for (int draw = 0; draw < count; ++draw) meter.merge(each_image[random.between(0, count - 1)]);
        metrics.resampled.push_back(meter.report().coco_ap);
    }
    return metrics;
}

double MapEvaluator::estimate_seconds(const Parameters& parameters) const {
    const size_t tried = std::min(images(), size_t{tile_ ? 1U : 8U} * engine_.threads);
    const Stopwatch stopwatch;
    measure_with(parameters, {.images = tried});
    return stopwatch.elapsed_ms() / 1000 * static_cast<double>(images()) / static_cast<double>(tried);
}

int MapEvaluator::cheap_interval(int batch) const {
    // Rough costs, in the operations of a forward pass that would take as long.
    constexpr double per_decoded_byte = 1500;
    constexpr double per_augmented_pixel = 300;
    constexpr double passes_per_training_image = 3;
    constexpr double share = 0.04;

    const double pass = graph_.flops();
    const auto windows = [&] {  // the first image stands for all
        return static_cast<double>(tiles_of(load_image(truth_.images().front()).size(), *tile_).size());
    };
    const double passes = tile_ ? pass * windows() : pass;
    double evaluation = 0;
    for (const std::string& image : truth_.images()) {
        std::error_code failure;
        const auto bytes = static_cast<double>(std::filesystem::file_size(image, failure));
        evaluation += passes + (failure ? 0 : per_decoded_byte * bytes);
    }
    const auto pixels = static_cast<double>(graph_.shape(Graph::input).pixels());
    const double step = batch * (passes_per_training_image * pass + per_augmented_pixel * pixels);
    return static_cast<int>(std::min(std::ceil(evaluation / (share * step)), 1e9));
}

void MapEvaluator::predict(size_t count, const Parameters& parameters, const Request& request,
                           const OnResult& on_result) const {
    detect_files(detector(parameters), std::span(truth_.images()).first(count), request, no_listener(), on_result);
}

Detector MapEvaluator::detector(const Parameters& parameters) const {
    return make_detector(std::make_shared<const Plan>(graph_, parameters, engine_), tile_);
}

Metrics MapEvaluator::measure_with(const Parameters& parameters, MapSettings settings) const {
    settings.precision.iou_threshold = iou_threshold_;
    const PrecisionReport report = measure_map(detector(parameters), truth_, settings);
    return {.map = report.map, .coco_ap = report.coco_ap};
}

}  // namespace dusknet
