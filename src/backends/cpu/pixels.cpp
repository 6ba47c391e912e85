#include "backends/cpu/pixels.h"

#include <algorithm>
#include <cstdint>

namespace dusknet::cpu {
namespace {

template <class Number>
void copy_bytes(const TensorView& image, Range rows, Range columns, Number* target) {
    const auto zero = static_cast<Number>(image.byte_qparams().value_or(QuantParams{}).zero_point);
    const ptrdiff_t size = image.pixel_bytes();
    const Range inside = intersection(columns, {0, image.shape.width});
    for (int y = rows.begin; y < rows.end; ++y) {
        Number* const row_end = target + columns.size() * size;
        if (Range{0, image.shape.height}.contains(y) && inside.size() > 0) {
            target = std::fill_n(target, (inside.begin - columns.begin) * size, zero);
            const int run = image.pixel_stride == size ? inside.size() : 1;
            for (int x = inside.begin; x < inside.end; x += run) {
                target = std::copy_n(reinterpret_cast<const uint8_t*>(image.pixel(y, x)), run * size, target);
            }
        }
        std::fill(target, row_end, zero);
        target = row_end;
    }
}

}  // namespace

void copy_padded(const TensorView& image, Range rows, Range columns, void* target) {
    copy_bytes(image, rows, columns, static_cast<uint8_t*>(target));
}

void copy_widened(const TensorView& image, Range rows, Range columns, void* target) {
    copy_bytes(image, rows, columns, static_cast<uint16_t*>(target));
}

}  // namespace dusknet::cpu
