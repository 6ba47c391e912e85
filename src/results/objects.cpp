#include "results/objects.h"

namespace dusknet {

std::vector<Detection> detections_in(const api::Result& result) {
    std::vector<Detection> detections;
    for (const api::Object& object : result.objects) {
        const auto [x, y, width, height] = object.box;
        detections.push_back({{x, y, width, height}, object.class_id, object.raw_score, object.box_id});
    }
    return detections;
}

std::vector<Detection> best_of_each_box(const api::Result& result) {
    std::vector<Detection> best;
    for (const std::vector<Detection>& box : group_by_box(detections_in(result))) best.push_back(box.front());
    return best;
}

}  // namespace dusknet
