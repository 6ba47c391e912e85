#include "core/tensor.h"

namespace dusknet {

void copy(ConstView from, View to) {
    for (int channel = 0; channel < from.shape.channels; ++channel) {
        const float* source = &from.at(channel, 0, 0);
        float* target = &to.at(channel, 0, 0);
        for (int64_t pixel = 0; pixel < from.shape.pixels(); ++pixel) {
            target[pixel * to.pixel_stride] = source[pixel * from.pixel_stride];
        }
    }
}

}  // namespace dusknet
