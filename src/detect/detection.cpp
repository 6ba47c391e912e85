#include "detect/detection.h"

#include <algorithm>
#include <tuple>

namespace dusknet {

void for_each_ranked_group(std::span<Detection> detections, bool agnostic,
                           const std::function<void(std::span<const Detection>)>& visit) {
    const auto rivals = [&](const Detection& a, const Detection& b) { return agnostic || a.class_id == b.class_id; };
    std::ranges::sort(detections, [&](const Detection& a, const Detection& b) {
        return rivals(a, b) ? ranks_before(a, b) : a.class_id < b.class_id;
    });
    for (auto first = detections.begin(); first != detections.end();) {
        const auto last =
            std::find_if_not(first, detections.end(), [&](const Detection& d) { return rivals(*first, d); });
        visit({first, last});
        first = last;
    }
}

std::vector<std::vector<Detection>> group_by_box(std::vector<Detection> detections) {
    std::ranges::sort(detections, {},
                      [](const Detection& d) { return std::tuple(d.box.left(), d.box_id, d.class_id); });
    std::vector<std::vector<Detection>> groups;
    for (const Detection& detection : detections) {
        if (groups.empty() || groups.back().front().box_id != detection.box_id) groups.emplace_back();
        groups.back().push_back(detection);
    }
    for (std::vector<Detection>& group : groups) {
        const auto best = std::ranges::min_element(group, ranks_before);
        std::rotate(group.begin(), best, best + 1);
    }
    return groups;
}

}  // namespace dusknet
