#pragma once

#include "backends/cpu/simd/numbers.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

template <int Rows, int Vectors>
[[gnu::noinline]] void convert_blocks(const ConvertJob& job, int channel, Range pixels) {
    const Destination to = job.to;
    const Reader reader(job.zero_point);
    const ptrdiff_t stride = job.input.stride;
    for (ptrdiff_t pixel = pixels.begin; pixel < pixels.end; pixel += Rows) {
        const std::byte* const input = job.input.data + pixel * stride;
        Block<Rows, Vectors> block{};
        if (job.reads_bytes) {
            block.update(
                [&](Vector, int row, int lane) { return reader.floats(input + row * stride + channel + lane); });
        } else {
            block.update(
                [&](Vector, int row, int lane) { return load(words_at(input + row * stride) + channel + lane); });
        }
        finish(block, to, pixel, channel);
    }
}

inline void convert(const ConvertJob& job) {
    constexpr int widest = widest_panel(registers);
    for (int channel = 0; channel < job.to.channels; channel += widest * lanes) {
        with_constant<1, widest>(min(widest, divide_up(job.to.channels - channel, lanes)), [&]<int Vectors>() {
            constexpr int rows = registers / 4 / Vectors;
            const int whole = job.pixels / rows * rows;
            convert_blocks<rows, Vectors>(job, channel, {0, whole});
            convert_blocks<1, Vectors>(job, channel, {whole, job.pixels});
        });
    }
}

inline void quantize_planes(const PlanesJob& job) {
    constexpr float rounder = 0x1p23F;  // adding it leaves the nearest whole number in the low bits
    const auto [planes, plane_stride, channels, pixels, factor, offset, output] = job;
    Vector lowest{};
    Vector highest = broadcast(QuantParams::highest_byte);
    keep_in_register(lowest);
    keep_in_register(highest);
    for (ptrdiff_t pixel = 0; pixel < pixels; pixel += lanes) {
        IntegerVector words{};
        for (ptrdiff_t channel = 0; channel < channels; ++channel) {
            const Vector steps = load(planes + channel * plane_stride + pixel) * factor + offset;
            words |= (as<IntegerVector>(min(max(steps, lowest), highest) + rounder) & 0xff) << (8 * channel);
        }
        const int count = min<int>(lanes, static_cast<int>(pixels - pixel));
        if (output.stride == sizeof(Word)) {
            store_up_to(words_at(output.data) + pixel, as<Vector>(words), count);
        } else {
            for (int lane = 0; lane < count; ++lane) {
                *words_at(output.data + (pixel + lane) * output.stride) = as<Word>(int32_t{words[lane]});
            }
        }
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
