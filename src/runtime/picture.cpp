#include "runtime/picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "image/annotate.h"

namespace dusknet {
namespace {

/// The part of `box` that is inside the image, and at least one pixel.
Rectangle pixels_of(const Box& box, Size image) {
    const auto edge = [](float fraction, int length) {
        return static_cast<int>(std::lround(std::clamp<double>(fraction, 0, 1) * length));
    };
    const int left = std::min(edge(box.left(), image.width), image.width - 1);
    const int top = std::min(edge(box.top(), image.height), image.height - 1);
    return {left, top, std::max(edge(box.right(), image.width), left + 1),
            std::max(edge(box.bottom(), image.height), top + 1)};
}

}  // namespace

Image draw_prediction(Image image, const Prediction& prediction, std::span<const std::string> names) {
    std::vector<Annotation> annotations;
    const auto add = [&](Rectangle frame, int class_id, float score) {
        annotations.push_back({frame, class_colour(class_id),
                               class_id < std::ssize(names) ? names[class_id] : std::to_string(class_id),
                               fmt::format("{:.0f}%", 100 * score)});
    };
    for (const Detection& detection : prediction.detections) {
        add(pixels_of(detection.box, image.size()), detection.class_id, detection.score);
    }
    if (!prediction.top_classes.empty()) {
        add(Rectangle::covering(image.size()), prediction.top_classes[0].class_id, prediction.top_classes[0].score);
    }
    image = with_channels(std::move(image), 3);
    annotate(image, annotations);
    return image;
}

}  // namespace dusknet
