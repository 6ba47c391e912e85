#pragma once

#include "backends/cpu/simd/numbers.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline constexpr int channels_per_word = sizeof(Word) / element_bytes;

// Bytes are multiplied as floats, which hold these short sums exactly. Their zero point is in the bias, so every tap
// counts, even in the padding.

/// Adds one row of the kernel to a strip of outputs, loading each input once. `inside` counts columns from `input`.
template <int Taps, int Stride, int Strip>
DUSKNET_INLINE void add_row(Block<Strip, 1>& strip, const Reader& reader, const Word* input, ptrdiff_t pixel_stride,
                            Range inside, const float* weights) {
    constexpr int columns = (Strip - 1) * Stride + Taps;
    Vector taps[Taps];
    DUSKNET_UNROLL
    for (int tap = 0; tap < Taps; ++tap) taps[tap] = load(weights + tap * lanes);
    DUSKNET_UNROLL
    for (int column = 0; column < columns; ++column, advance(input, pixel_stride)) {
        const bool padding =
            (column < Taps / 2 && column < inside.begin) || (column >= columns - Taps / 2 && column >= inside.end);
        const Word* source = padding ? words_at(reader.outside) : input;
        advance(source, 0);  // one load from either address, rather than a branch around it
        Vector value = load_as_floats(source);
        keep_in_register(value);
        DUSKNET_UNROLL
        for (int tap = 0; tap < Taps; ++tap) {
            const int start = column - tap;
            if (start >= 0 && start % Stride == 0 && start / Stride < Strip) {
                strip.sums[start / Stride][0] += value * taps[tap];
            }
        }
    }
}

/// What the rows of the kernel that miss the image add to each sum.
template <int Taps>
DUSKNET_INLINE Vector sum_of_padded_rows(const DepthwiseJob& job, const float* taps) {
    Vector sum{};
    if (job.tap_rows.size() == Taps) [[likely]]
        return sum;
    for (int tap = 0; tap < Taps * Taps; ++tap) {
        if (!job.tap_rows.contains(tap / Taps)) sum += load(taps + tap * lanes);
    }
    return sum * static_cast<float>(job.zero_point);
}

template <int Taps, int Stride, int Strip>
[[gnu::noinline]] void run_strips(const DepthwiseJob& job, int first, int strips) {
    const Destination to = job.to;
    const Reader reader(job.zero_point);
    const ptrdiff_t row_stride = job.input_width * job.input.stride;
    for (int x = first; strips > 0; --strips, x += Strip) {
        const int left = x * Stride - job.padding;
        const float* weights = job.weights;
        for (int channel = 0; channel < to.channels; channel += lanes, weights += (1 + Taps * Taps) * lanes) {
            Block<Strip, 1> strip{};
            const Vector start = integers ? sum_of_padded_rows<Taps>(job, weights + lanes) : load(weights);
            strip.update([&](Vector, int, int) { return start; });
            const Word* input = job.input.data + left * job.input.stride + channel / channels_per_word;
            for (int row = job.tap_rows.begin; row < job.tap_rows.end; ++row, input += row_stride) {
                add_row<Taps, Stride>(strip, reader, input, job.input.stride, {-left, job.input_width - left},
                                      weights + (1 + row * Taps) * lanes);
            }
            finish(strip, to, x, channel);
        }
    }
}

inline void depthwise(const DepthwiseJob& job) {
    if (job.taps == 7) {  // rarer, so with fewer sizes of strip to compile
        in_halving_blocks<8>(0, job.output_width,
                             [&]<int Strip>(int first, int strips) { run_strips<7, 1, Strip>(job, first, strips); });
        return;
    }
    with_constant<1, 2>(job.taps / 2, [&]<int Radius>() {
        with_constant<1, 2>(job.stride, [&]<int Stride>() {
            in_even_blocks<DepthwiseJob::max_strip>(job.output_width, [&]<int Strip>(int first, int strips) {
                run_strips<2 * Radius + 1, Stride, Strip>(job, first, strips);
            });
        });
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
