#pragma once

#include "backends/cpu/simd/pool.h"

// The sliding windows that only floats have.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline void mean_pool(const PoolJob& job) {
    pool_windows(
        job, Vector{}, [](Vector a, Vector b) { return a + b; },
        [](Vector sum, int pixels) { return sum * (1 / static_cast<float>(pixels)); });
}

/// `Strip` outputs from `x` on, with a load for each product.
template <int Strip>
void convolve_strip(const DepthwiseJob& job, const Window& window, int x) {
    const ptrdiff_t row_stride = job.input.stride * job.input_width * window.y.dilation;
    const float* weights = job.weights;
    for (int channel = 0; channel < job.to.channels;
         channel += lanes, weights += ptrdiff_t{1 + window.y.taps * job.taps} * lanes) {
        Block<Strip, 1> strip{};
        strip.update([&](Vector, int, int) { return load(weights); });
        for (int tap = 0; tap < job.taps; ++tap) {
            // Each output's column, or zeros that serve for every row.
            const Word* columns[Strip];
            ptrdiff_t steps[Strip];
            DUSKNET_UNROLL
            for (int i = 0; i < Strip; ++i) {
                const int column = (x + i) * job.stride - job.padding + tap * window.x.dilation;
                const bool is_inside = column >= 0 && column < job.input_width;
                columns[i] =
                    is_inside ? job.input.data + column * job.input.stride + channel : words_at(Reader::outside);
                steps[i] = is_inside ? row_stride : 0;
            }
            for (int row = job.tap_rows.begin; row < job.tap_rows.end; ++row) {
                const Vector weight = load(weights + ptrdiff_t{1 + row * job.taps + tap} * lanes);
                strip.update([&](Vector sum, int i, int) {
                    return sum + load(std::exchange(columns[i], columns[i] + steps[i])) * weight;
                });
            }
        }
        finish(strip, job.to, x, channel);
    }
}

inline void general_depthwise(const DepthwiseJob& job, const Window& window) {
    constexpr int strip = 6;
    int x = 0;
    for (; x + strip <= job.output_width; x += strip) convolve_strip<strip>(job, window, x);
    for (; x < job.output_width; ++x) convolve_strip<1>(job, window, x);
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
