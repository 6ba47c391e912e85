#pragma once

#include "backends/cpu/microkernels.h"

namespace dusknet::cpu::DUSKNET_ISA {

void direct(const DirectJob& job);
void depthwise(const DepthwiseJob& job);

void gather_phases(PointGrid<const float> input, int points_y, int points_x, int stride, float* output);
void transform_input(const InputTransformJob& job);
void transform_weights(const WeightTransformJob& job);
void multiply_points(const ProductJob& job);
void transform_output(const OutputTransformJob& job);

void activate(const PixelwiseJob& job, Activation activation);
void copy(const PixelwiseJob& job);
void add(const PixelwiseJob& job);
void multiply(const PixelwiseJob& job);
void max_pool(const MaxPoolJob& job);
void sum_pixels(const PixelwiseJob& job, float factor);
void interleave_rgb(const float* planes, ptrdiff_t plane_stride, int pixels, float factor, float offset, float* output);

}  // namespace dusknet::cpu::DUSKNET_ISA
