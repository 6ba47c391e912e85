#include "evaluate/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/bounds.h"
#include "detect/recall.h"
#include "evaluate/report.h"
#include "evaluate/validation.h"
#include "formats/names.h"
#include "formats/text.h"

namespace dusknet {
namespace {

std::vector<Truth> as_truths(const std::vector<Label>& labels) {
    std::vector<Truth> truths;
    truths.reserve(labels.size());
    for (const Label& label : labels) truths.push_back({{label.x, label.y, label.width, label.height}, label.class_id});
    return truths;
}

void check_precision_options(const PrecisionOptions& options) {
    require_within("iou_threshold", options.iou_threshold, 0, 1);
    require_within("score_threshold", options.score_threshold, 0, 1);
    require_within("recall_points", options.recall_points, 0, 10'001);
    if (options.recall_points == 1) throw Error("the recall points cannot be 1", "give 0, or at least 2");
}

}  // namespace

void require_boxes(const Model& model) {
    if (model.is_detector()) return;
    model.require_known_head();
    throw Error({model.cfg_path().string()}, "has no head that gives boxes, so there is nothing to evaluate",
                "run a classifier with 'detector test'");
}

GroundTruth::GroundTruth(Dataset valid, const DataFile& data) : valid_(std::move(valid)) {
    if (!data.has("difficult")) return;
    difficult_ = read_dataset(data.file("difficult"), classes());
    if (difficult_->images.size() == images().size()) return;
    throw Error(data.location_of("difficult"),
                fmt::format("difficult lists {}, but valid lists {}", counted(difficult_->images.size(), "image"),
                            images().size()),
                "give the two lists the same images in the same order");
}

void GroundTruth::set_namesakes(std::span<const int> namesakes, int model_classes) {
    own_classes_.assign(model_classes, no_namesake);
    for (int id = 0; id < std::ssize(namesakes); ++id) {
        if (namesakes[id] != no_namesake) own_classes_[namesakes[id]] = id;
    }
}

ImageLabels GroundTruth::labels(size_t image) const {
    std::vector<Label> difficult = valid_.boxes_in(image, difficult_extension);
    if (difficult_) std::ranges::copy(difficult_->labels(image), std::back_inserter(difficult));
    return {as_truths(valid_.labels(image)), as_truths(difficult), as_truths(valid_.boxes_in(image, crowd_extension))};
}

std::vector<Detection> GroundTruth::renumbered(std::span<const Detection> found) const {
    std::vector<Detection> known;
    for (Detection detection : found) {
        if (!own_classes_.empty()) detection.class_id = own_classes_[detection.class_id];
        if (detection.class_id != no_namesake) known.push_back(detection);
    }
    return known;
}

void GroundTruth::match(size_t image, std::span<const Detection> found, PrecisionMeter& meter) const {
    const auto [objects, difficult, crowds] = labels(image);
    meter.add(renumbered(found), objects, difficult, crowds);
}

PrecisionReport measure_map(const Detector& detector, const GroundTruth& truth, const MapSettings& settings,
                            Listener& listener) {
    PrecisionMeter meter(truth.classes(), settings.precision);
    std::optional<ErrorAnalysis> analysis;
    if (settings.analyses) analysis.emplace(truth.classes(), settings.precision);
    const auto images = std::span(truth.images()).first(std::min(settings.images, truth.images().size()));
    detect_files(detector, images, settings.request, listener, [&](size_t index, const Result& result) {
        const std::vector<Detection> found = detections_of(result);
        MatchedImage image{images[index], {result.width, result.height}, truth.labels(index), truth.renumbered(found)};
        image.outcomes = meter.add(image.found, image.labels.objects, image.labels.difficult, image.labels.crowds);
        if (analysis) analysis->add(image);
        if (settings.on_image) settings.on_image(index, found);
    });
    if (!analysis) return meter.report();
    PrecisionReport report = meter.report(PrecisionMeter::Detail::curves);
    analysis->complete(report);
    return report;
}

PrecisionReport api::evaluate(const EvaluateOptions& options, Listener& listener) try {
    check_precision_options(options.precision);
    Network network(options.model, unless_labelled_folder(options.data), options.options, listener);
    require_boxes(network.model());
    const Validation validation = read_validation(network, options.data, listener);
    const GroundTruth& truth = validation.truth;

    std::unique_ptr<OutputFile> page;
    if (options.report) page = network.inputs().create(*options.report, output_kinds::report());

    MapSettings settings{.precision = options.precision, .analyses = true};
    settings.request.max_overlap = options.max_overlap;
    settings.request.agnostic = options.agnostic;
    PrecisionReport report = measure_map(network.detector(truth.images().size()), truth, settings, listener);
    if (report.tally.labels == 0) {
        throw Error(validation.where, "no image that could be read has a label",
                    "'detector check' shows what is wrong with a data set");
    }
    for (size_t id = 0; id < validation.names.size(); ++id) report.classes[id].name = validation.names[id];
    if (page) {
        listener.stage("Drawing the report");
        page->write(report_page(report, options));
        page->commit();
    }
    return report;
} catch (...) {
    rethrow_as_error();
}

RecallReport api::measure_recall(const RecallOptions& options, RecallListener& listener) try {
    const Network network(options.model, unless_labelled_folder(options.data), options.options, listener);
    require_boxes(network.model());
    const Dataset valid = is_labelled_folder(options.data)
                              ? held_out_set(network, options.data, listener).valid
                              : validation_set(network, network.model().classes(), listener);
    const float max_overlap = options.max_overlap.value_or(network.model().selection().max_overlap.value_or(0.4F));
    const Request request{.threshold = 0.001F, .max_overlap = max_overlap, .proposals = true, .masks = false};
    RecallReport report;
    detect_files(network.detector(valid.images.size()), valid.images, request, listener,
                 [&](size_t index, const Result& result) {
                     count_proposals(detections_of(result), as_truths(valid.labels(index)), report);
                     listener.totals(index, report);
                 });
    return report;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
