#include "results/objects.h"

#include <utility>

#include "runtime/network.h"

namespace dusknet {

std::vector<Detection> best_of_each_box(const api::Result& result) {
    std::vector<Detection> best;
    for (const std::vector<Detection>& box : group_by_box(detections_of(result))) best.push_back(box.front());
    return best;
}

Request with_hidden_classes(Request request, Names names) {
    for (const int hidden : hidden_classes(names)) request.hidden_classes.push_back(hidden);
    return request;
}

Detector start_detection(const Network& network, size_t batch, Names names, bool draws, DetectionListener& listener) {
    const Model& model = network.model();
    const Detector detector = network.detector(batch, {names.begin(), names.end()});
    if (const std::optional<std::string> note = draws ? detector.picture_note() : std::nullopt) listener.note(*note);
    ModelSummary summary{detector.class_names(), {}, network.size().width, network.size().height, model.is_detector()};
    for (const Section& layer : model.cfg().layers) summary.layers.push_back(layer.name);
    listener.start(summary);
    return detector;
}

}  // namespace dusknet
