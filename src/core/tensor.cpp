#include "core/tensor.h"

#include <algorithm>

namespace dusknet {

void copy(ConstView from, View to) {
    const int64_t pixels = from.shape.pixels();
    if (from.channel_stride == 1 && to.channel_stride == 1) {
        for (int64_t pixel = 0; pixel < pixels; ++pixel)
            std::copy_n(from.data + pixel * from.pixel_stride, from.shape.channels, to.data + pixel * to.pixel_stride);
        return;
    }
    // Between layouts, a few pixels at a time, whose channels then stay in the cache.
    const int64_t tile = from.pixel_stride == 1 && to.pixel_stride == 1 ? pixels : 64;
    for (int64_t first = 0; first < pixels; first += tile) {
        const int64_t last = std::min(first + tile, pixels);
        for (int channel = 0; channel < from.shape.channels; ++channel) {
            const float* source = &from.at(channel, 0, 0);
            float* target = &to.at(channel, 0, 0);
            for (int64_t pixel = first; pixel < last; ++pixel)
                target[pixel * to.pixel_stride] = source[pixel * from.pixel_stride];
        }
    }
}

}  // namespace dusknet
