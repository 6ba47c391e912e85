#include "cli/detecting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/flags.h"
#include "heads/heads.h"

namespace dusknet::cli {
namespace {

/// Halves round away from zero, and adding 0 turns -0 into 0.
float whole(float pixels) { return std::round(pixels) + 0.0F; }

std::string detection_line(const Detection& detection, const api::Result& image, Names names, bool coordinates) {
    const std::string score =
        fmt::format("{}: {:.0f}%", names[detection.class_id], 100 * as_probability(detection.score));
    if (!coordinates) return score + "\n";
    const Box box = detection.box.scaled(image.width, image.height);
    return fmt::format("{}\t(left_x: {:4.0f}   top_y: {:4.0f}   width: {:4.0f}   height: {:4.0f})\n", score,
                       whole(box.left()), whole(box.top()), whole(box.width), whole(box.height));
}

}  // namespace

Request request_for(const Arguments& arguments, Request defaults) {
    if (arguments.has(nms_flag)) defaults.max_overlap = arguments.real(nms_flag, fraction);
    defaults.threshold = arguments.real(thresh_flag, fraction).value_or(defaults.threshold);
    defaults.agnostic = arguments.has(agnostic_flag);
    return defaults;
}

std::string object_lines(const api::Result& result, Names names, bool coordinates) {
    std::string text;
    if (!result.objects.empty() && result.objects.front().box_id == no_box) {
        for (const api::Object& top : result.objects) text += fmt::format("{}: {:f}\n", names[top.class_id], top.score);
        return text;
    }
    for (const std::vector<Detection>& box : group_by_box(detections_of(result))) {
        for (const Detection& each : box) text += detection_line(each, result, names, coordinates);
    }
    return text;
}

std::string detector_lines(std::string_view image, const api::Result& result, Names names, bool coordinates) {
    return fmt::format("{}: Predicted in {:f} milli-seconds.\n", image, result.timings.forward_ms) +
           object_lines(result, names, coordinates);
}

std::string yolo_lines(std::string_view image, const api::Result& result, Names names, bool coordinates) {
    std::vector<Detection> best = best_of_each_box(result);
    std::sort(best.begin(), best.end(), [](const Detection& a, const Detection& b) { return a.box_id < b.box_id; });
    std::string text = fmt::format("{}: Predicted in {:f} seconds.\n", image, result.timings.forward_ms / 1000);
    for (const Detection& each : best) text += detection_line(each, result, names, coordinates);
    return text;
}

}  // namespace dusknet::cli
