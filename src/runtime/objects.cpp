#include "runtime/objects.h"

#include "runtime/detector.h"

namespace dusknet {

std::vector<Detection> objects_of(const Prediction& prediction) {
    std::vector<Detection> objects = prediction.detections;
    for (const auto& [class_id, score] : prediction.top_classes) {
        objects.push_back({{0.5F, 0.5F, 1, 1}, class_id, score, no_box});
    }
    return objects;
}

std::vector<int> hidden_classes(std::span<const std::string> names) {
    std::vector<int> hidden;
    for (size_t id = 0; id < names.size(); ++id) {
        if (names[id].starts_with("dont_show")) hidden.push_back(static_cast<int>(id));
    }
    return hidden;
}

}  // namespace dusknet
