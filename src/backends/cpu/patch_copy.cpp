#include "backends/cpu/patch_copy.h"

#include <algorithm>

namespace dusknet::cpu {

void copy_padded(ConstView image, Range rows, Range columns, float* target) {
    const ptrdiff_t channels = image.shape.channels;
    const Range inside = intersection(columns, {0, image.shape.width});
    for (int y = rows.begin; y < rows.end; ++y) {
        float* const row_end = target + columns.size() * channels;
        if (Range{0, image.shape.height}.contains(y) && inside.size() > 0) {
            target = std::fill_n(target, (inside.begin - columns.begin) * channels, 0.0F);
            const int run = image.pixel_stride == channels ? inside.size() : 1;
            for (int x = inside.begin; x < inside.end; x += run) {
                target = std::copy_n(image.pixel(y, x), run * channels, target);
            }
        }
        std::fill(target, row_end, 0.0F);
        target = row_end;
    }
}

}  // namespace dusknet::cpu
