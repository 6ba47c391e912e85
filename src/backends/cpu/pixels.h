#pragma once

#include "backends/cpu/microkernels.h"
#include "core/tensor.h"
#include "graph/window.h"

namespace dusknet::cpu {

/// A run of channels from `pixel` on.
template <class Float>
Pixels<Float> pixels_of(const BasicView<Float>& view, ptrdiff_t pixel, int first_channel = 0) {
    return {view.data + pixel * view.pixel_stride + first_channel, view.pixel_stride};
}

inline Pixels<std::byte> pixels_of(const TensorView& view, ptrdiff_t pixel, int first_channel = 0) {
    return {view.data + pixel * view.pixel_stride + first_channel * view.channel_stride, view.pixel_stride};
}

/// The words that a pixel takes.
inline int words_of_pixel(const TensorType& type) { return static_cast<int>(type.pixel_bytes() / word_bytes); }

inline PoolRow pool_row(const Slide& x, int input_width, int rows, int channels) {
    return {input_width, rows, x.taps, x.stride, x.before, x.outputs(input_width), channels};
}

inline bool lies_within(Shape image, Range rows, Range columns) {
    return rows.begin >= 0 && rows.end <= image.height && columns.begin >= 0 && columns.end <= image.width;
}

/// Copies a rectangle of an NHWC image to dense rows, with zeros where it reaches outside the image.
/// Bytes are padded with their zero point.
void copy_padded(const TensorView& image, Range rows, Range columns, void* target);

/// The same for bytes, each of which becomes 16 bits.
void copy_widened(const TensorView& image, Range rows, Range columns, void* target);

/// The same from three planes of floats.
void interleave_padded(ConstView planes, Range rows, Range columns, const FloatMicrokernels& kernels, float* target);

}  // namespace dusknet::cpu
