#pragma once

#include "backends/cpu/simd/vector.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline void interleave(const PixelwiseJob& given) {
    const PixelwiseJob job = given;  // a copy, which the stores cannot change
    for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
        const float* even = job.input.data + pixel * job.input.stride;
        const float* odd = job.other.data + pixel * job.other.stride;
        float* output = job.output.data + pixel * job.output.stride;
        for (ptrdiff_t channel = 0; channel < job.channels; channel += lanes) {
            const Vector a = load(even + channel);
            const Vector b = load(odd + channel);
            const auto left = static_cast<int>(2 * (job.channels - channel));
            store_up_to(output + 2 * channel, shuffled(a, b, [](int i) { return i % 2 * lanes + i / 2; }), left);
            if (left <= lanes) break;
            store_up_to(output + 2 * channel + lanes,
                        shuffled(a, b, [](int i) { return i % 2 * lanes + (lanes + i) / 2; }), left - lanes);
        }
    }
}

inline void copy_spaced(const PixelwiseJob& given, ptrdiff_t input_step, ptrdiff_t output_step) {
    const PixelwiseJob job = given;
    for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
        const float* input = job.input.data + pixel * job.input.stride;
        float* output = job.output.data + pixel * job.output.stride;
        if (input_step != 2 || output_step != 1) {
            for (int channel = 0; channel < job.channels; ++channel)
                output[channel * output_step] = input[channel * input_step];
            continue;
        }
        for (int left = job.channels; left > 0; left -= lanes, input += ptrdiff_t{2} * lanes, output += lanes) {
            const Vector second = load(2 * left > lanes ? input + lanes : input);
            store_up_to(output, shuffled(load(input), second, [](int i) { return 2 * i; }), left);
        }
    }
}

inline void resize(const ResizeJob& given) {
    const ResizeJob job = given;
    for (ptrdiff_t x = 0; x < job.pixels; ++x) {
        const ptrdiff_t left = job.columns[x].first * job.upper.stride;
        const ptrdiff_t right = job.columns[x].second * job.upper.stride;
        const float across = job.columns[x].fraction;
        float* output = job.output.data + x * job.output.stride;
        for (int channel = 0; channel < job.channels; channel += lanes) {
            const auto along = [&](const float* row) {
                return load(row + left + channel) * (1 - across) + load(row + right + channel) * across;
            };
            const Vector value = job.blends
                                     ? along(job.upper.data) * (1 - job.fraction) + along(job.lower) * job.fraction
                                     : load(job.upper.data + left + channel);
            store_up_to(output + channel, value, job.channels - channel);
        }
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
