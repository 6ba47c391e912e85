#pragma once

#include "backends/cpu/microkernels.h"
#include "core/tensor.h"

namespace dusknet::cpu {

/// A run of channels from `pixel` on.
template <class Float>
Pixels<Float> pixels_of(const BasicView<Float>& view, ptrdiff_t pixel, int first_channel = 0) {
    return {view.data + pixel * view.pixel_stride + first_channel, view.pixel_stride};
}

}  // namespace dusknet::cpu
