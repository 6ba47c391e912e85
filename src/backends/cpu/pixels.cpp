#include "backends/cpu/pixels.h"

#include <algorithm>
#include <cstdint>

namespace dusknet::cpu {
namespace {

/// Writes a rectangle of pixels of `size` numbers. `copy(y, the columns inside the image, target)` does each row's
/// middle.
template <class Number, class Copy>
void pad_rows(Shape image, Range rows, Range columns, ptrdiff_t size, Number zero, Number* target, const Copy& copy) {
    const Range inside = intersection(columns, {0, image.width});
    for (int y = rows.begin; y < rows.end; ++y) {
        Number* const row_end = target + columns.size() * size;
        if (Range{0, image.height}.contains(y) && inside.size() > 0) {
            target = std::fill_n(target, (inside.begin - columns.begin) * size, zero);
            copy(y, inside, target);
            target += inside.size() * size;
        }
        std::fill(target, row_end, zero);
        target = row_end;
    }
}

template <class Number>
void copy_bytes(const TensorView& image, Range rows, Range columns, Number* target) {
    const auto zero = static_cast<Number>(image.byte_qparams().value_or(QuantParams{}).zero_point);
    const ptrdiff_t size = image.pixel_bytes();
    pad_rows(image.shape, rows, columns, size, zero, target, [&](int y, Range inside, Number* to) {
        const int run = image.pixel_stride == size ? inside.size() : 1;
        for (int x = inside.begin; x < inside.end; x += run) {
            to = std::copy_n(reinterpret_cast<const uint8_t*>(image.pixel(y, x)), run * size, to);
        }
    });
}

}  // namespace

void copy_padded(const TensorView& image, Range rows, Range columns, void* target) {
    copy_bytes(image, rows, columns, static_cast<uint8_t*>(target));
}

void copy_widened(const TensorView& image, Range rows, Range columns, void* target) {
    copy_bytes(image, rows, columns, static_cast<uint16_t*>(target));
}

void interleave_padded(ConstView planes, Range rows, Range columns, const FloatMicrokernels& kernels, float* target) {
    pad_rows(planes.shape, rows, columns, planes.shape.channels, 0.0F, target, [&](int y, Range inside, float* to) {
        kernels.rgb_to_nhwc(planes.pixel(y, inside.begin), planes.channel_stride, inside.size(), 1, 0, to);
    });
}

}  // namespace dusknet::cpu
