#pragma once

#include "backends/cpu/simd/depthwise.h"
#include "backends/cpu/simd/pool.h"
#include "backends/cpu/simd/winograd/evaluate.h"
#include "backends/cpu/simd/winograd/interpolate.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline void copy(const CopyJob& job) {
    int words = words_for(job.channels);
    int pixels = job.pixels;
    if (const ptrdiff_t dense = words * ptrdiff_t{sizeof(Word)};
        job.input.stride == dense && job.output.stride == dense) {
        words *= pixels;
        pixels = 1;
    }
    const auto [input, input_stride] = job.input;
    const auto [output, output_stride] = job.output;
    for (ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
        const Word* from = words_at(input + pixel * input_stride);
        Word* to = words_at(output + pixel * output_stride);
        for (int word = 0; word < words; word += lanes) store_up_to(to + word, load(from + word), words - word);
    }
}

inline constexpr Microkernels common_table{.lanes = lanes,
                                           .registers = registers,
                                           .depthwise = depthwise,
                                           .transform_input = transform_input,
                                           .transform_weights = transform_weights,
                                           .transform_output = transform_output,
                                           .copy = copy,
                                           .max_pool = max_pool,
                                           .sum_pixels = sum_pixels};

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
