#include "image/paint.h"

#include <cmath>

namespace dusknet {
namespace {

/// The share of pixel (x, y) that lies inside a rounded rectangle.
float coverage_of(const Rectangle& shape, int radius, int x, int y) {
    if (x < shape.left || x >= shape.right || y < shape.top || y >= shape.bottom) return 0;
    const int into_corner_x = radius - std::min(x - shape.left, shape.right - 1 - x);
    const int into_corner_y = radius - std::min(y - shape.top, shape.bottom - 1 - y);
    if (into_corner_x <= 0 || into_corner_y <= 0) return 1;
    const float distance =
        std::hypot(static_cast<float>(into_corner_x) - 0.5F, static_cast<float>(into_corner_y) - 0.5F);
    return std::clamp(static_cast<float>(radius) + 0.5F - distance, 0.0F, 1.0F);
}

}  // namespace

void paint_plate(Image& image, Rectangle plate, int radius, Colour colour) {
    paint(image, plate, colour, [&](int x, int y) { return coverage_of(plate, radius, x, y); });
}

void paint_frame(Image& image, Rectangle frame, int radius, int thickness, Colour colour) {
    radius = std::min({radius, frame.width() / 2, frame.height() / 2});
    const Rectangle hole = frame.inset(thickness);
    const auto coverage = [&](int x, int y) {
        return std::max(coverage_of(frame, radius, x, y) - coverage_of(hole, radius - thickness, x, y), 0.0F);
    };
    // Only the four edges are visited: the inside of a large box is millions of pixels.
    const Rectangle core = frame.inset(std::max(radius, thickness));
    for (const Rectangle& edge : {Rectangle{frame.left, frame.top, frame.right, core.top},
                                  Rectangle{frame.left, core.bottom, frame.right, frame.bottom},
                                  Rectangle{frame.left, core.top, hole.left, core.bottom},
                                  Rectangle{hole.right, core.top, frame.right, core.bottom}}) {
        paint(image, edge, colour, coverage);
    }
}

}  // namespace dusknet
