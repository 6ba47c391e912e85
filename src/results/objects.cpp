#include "results/objects.h"

namespace dusknet {

std::vector<Detection> best_of_each_box(const api::Result& result) {
    std::vector<Detection> best;
    for (const std::vector<Detection>& box : group_by_box(detections_of(result))) best.push_back(box.front());
    return best;
}

}  // namespace dusknet
