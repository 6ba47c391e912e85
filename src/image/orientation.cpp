#include "image/orientation.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "image/rectangle.h"

namespace dusknet {
namespace {

bool is_transposed(int orientation) { return orientation >= 5 && orientation <= 8; }

/// Fills `region` of `to` from `origin` on, where one step right or down is `step_x` or `step_y` bytes.
template <int Channels>
void copy_turned(const uint8_t* origin, ptrdiff_t step_x, ptrdiff_t step_y, Rectangle region, Image& to) {
    constexpr int columns = 64;                  // few enough that a transposed read stays in cache
    constexpr int word = Channels == 3 ? 4 : 1;  // one move, whose spare byte the next pixel overwrites
    for (int left = 0; left < region.width(); left += columns) {
        const int count = std::min(columns, region.width() - left);
        for (int y = 0; y < region.height(); ++y) {
            const uint8_t* in = origin + y * step_y + left * step_x;
            uint8_t* out = to.pixel(region.top + y, region.left + left);
#pragma GCC unroll 4
            for (int x = 1; x < count; ++x, in += step_x, out += Channels) std::memcpy(out, in, word);
            std::memcpy(out, in, Channels);
        }
    }
}

}  // namespace

void paste_upright(const Image& strip, Range rows, int orientation, Image& whole) {
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const Size stored = upright(whole.size(), orientation);
    const uint8_t* origin = strip.pixel(from_bottom ? rows.size() - 1 : 0, from_right ? stored.width - 1 : 0);
    ptrdiff_t step_x = from_right ? -strip.channels() : strip.channels();
    ptrdiff_t step_y = from_bottom ? -strip.row_bytes() : strip.row_bytes();
    if (from_bottom) rows = {stored.height - rows.end, stored.height - rows.begin};
    Rectangle region{0, rows.begin, stored.width, rows.end};
    if (is_transposed(orientation)) {
        std::swap(step_x, step_y);
        region = {rows.begin, 0, rows.end, stored.width};
    }
    (strip.channels() == 1 ? copy_turned<1> : copy_turned<3>)(origin, step_x, step_y, region, whole);
}

Image upright(Image image, int orientation) {
    if (orientation < 2 || orientation > 8) return image;
    Image result(upright(image.size(), orientation), image.channels());
    paste_upright(image, {0, image.size().height}, orientation, result);
    return result;
}

Size upright(Size size, int orientation) { return is_transposed(orientation) ? Size{size.height, size.width} : size; }

}  // namespace dusknet
