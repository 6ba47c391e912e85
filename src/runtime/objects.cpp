#include "runtime/objects.h"

#include <algorithm>

namespace dusknet {

std::vector<Object> objects_of(std::span<const Detection> detections, Size image) {
    const auto edge = [](float at, int length) { return std::clamp(at, 0.0F, 1.0F) * static_cast<float>(length); };
    std::vector<Object> objects;
    objects.reserve(detections.size());
    for (const auto& [box, class_id, score, box_id] : detections) {
        objects.push_back({.left = edge(box.left(), image.width),
                           .top = edge(box.top(), image.height),
                           .right = edge(box.right(), image.width),
                           .bottom = edge(box.bottom(), image.height),
                           .score = box_id == no_box ? score : as_probability(score),
                           .class_id = class_id,
                           .box = {box.x, box.y, box.width, box.height},
                           .box_id = box_id,
                           .raw_score = score});
    }
    return objects;
}

std::vector<Detection> detections_of(const Result& result) {
    std::vector<Detection> detections;
    detections.reserve(result.objects.size());
    for (const Object& object : result.objects) {
        const auto [x, y, width, height] = object.box;
        detections.push_back({{x, y, width, height}, object.class_id, object.raw_score, object.box_id});
    }
    return detections;
}

std::vector<int> hidden_classes(std::span<const std::string> names) {
    std::vector<int> hidden;
    for (size_t id = 0; id < names.size(); ++id) {
        if (names[id].starts_with("dont_show")) hidden.push_back(static_cast<int>(id));
    }
    return hidden;
}

}  // namespace dusknet
