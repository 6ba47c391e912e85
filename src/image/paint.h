#pragma once

#include <algorithm>

#include "image/colour.h"
#include "image/image.h"

namespace dusknet {

/// The pixels from `left` and `top` up to, but not including, `right` and `bottom`.
struct Rectangle {
    int left = 0;
    int top = 0;
    int right = 0;
    int bottom = 0;

    static Rectangle covering(Size size) { return {0, 0, size.width, size.height}; }

    int width() const { return std::max(right - left, 0); }
    int height() const { return std::max(bottom - top, 0); }
    int64_t area() const { return int64_t{width()} * height(); }

    Rectangle moved(int x, int y) const { return {left + x, top + y, right + x, bottom + y}; }
    Rectangle inset(int by) const { return {left + by, top + by, right - by, bottom - by}; }
    Rectangle within(const Rectangle& other) const {
        return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
                std::min(bottom, other.bottom)};
    }
};

/// Lays `colour` over the part of `region` that is inside a colour image, as opaque as `coverage(x, y)` says.
template <class Coverage>
void paint(Image& image, Rectangle region, Colour colour, const Coverage& coverage) {
    region = region.within(Rectangle::covering(image.size()));
    for (int y = region.top; y < region.bottom; ++y) {
        for (int x = region.left; x < region.right; ++x) {
            const int opacity = static_cast<int>(coverage(x, y) * 256);
            uint8_t* pixel = image.pixel(y, x);
            for (int c = 0; c < 3; ++c) pixel[c] = (colour[c] * opacity + pixel[c] * (256 - opacity)) >> 8;
        }
    }
}

/// Both round the corners by `radius` and antialias them. A frame lies inside its rectangle.
void paint_plate(Image& image, Rectangle plate, int radius, Colour colour);
void paint_frame(Image& image, Rectangle frame, int radius, int thickness, Colour colour);

}  // namespace dusknet
