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

Image draw_objects(Image image, std::span<const Object> objects, std::span<const std::string> names) {
    std::vector<Annotation> annotations;
    for (const Object& object : objects) {
        const auto [x, y, width, height] = object.box;
        const int class_id = object.class_id;
        annotations.push_back({pixels_of({x, y, width, height}, image.size()), class_colour(class_id),
                               class_id < std::ssize(names) ? names[class_id] : std::to_string(class_id),
                               fmt::format("{:.0f}%", 100 * as_probability(object.score)), class_id, object.corners,
                               object.keypoints, object.mask ? &*object.mask : nullptr});
        if (object.box_id == no_box) break;
    }
    image = with_channels(std::move(image), 3);
    annotate(image, annotations);
    return image;
}

}  // namespace dusknet
