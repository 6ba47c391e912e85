#pragma once

#include "backends/cpu/simd/by_lane.h"
#include "backends/cpu/simd/numbers.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

template <int Rows, int Vectors>
DUSKNET_INLINE void convolve(const DirectJob& job, const int32_t* patch_offsets, Block<Rows, Vectors>& block) {
    const Word* weights = job.weights;
    if constexpr (!rounds_operands) block.update([&](Vector, int, int lane) { return load(weights + lane); });
    const Word* patches[Rows];
    DUSKNET_UNROLL
    for (int row = 0; row < Rows; ++row) {
        patches[row] = job.input;
        advance(patches[row], patch_offsets[row]);
    }
    const Range* run = job.runs;
    do {
        ptrdiff_t i = run->begin;
        const ptrdiff_t end = run->end;
        if constexpr (multiplies_by_lane) {
            for (; i + lanes <= end; i += lanes, advance(weights, lanes * Vectors * lanes)) {
                add_products_by_lane<DirectLanes>(
                    block, [&](int row) { return patches[row] + i; },
                    [&](int index) { return load(weights + Vectors * lanes + index); });
            }
            if (i == end) continue;
        }
        do {
            weights += Vectors * lanes;
            block.template add_products<add_direct_products>([&](int row) { return load_lane(patches[row] + i); },
                                                             [&](int lane) { return load(weights + lane); });
        } while (++i < end);
    } while (++run < job.runs_end);
}

template <int Rows, int Vectors>
[[gnu::noinline]] void run_blocks(const DirectJob& job, int first, int blocks) {
    constexpr int width = Vectors * lanes;
    for (ptrdiff_t pixel = first; blocks > 0; --blocks, pixel += Rows) {
        // With a pool, the rectifier can wait for the last tap.
        alignas(Vector) float largest[Rows * width];
        Block<Rows, Vectors> block{};
        for (ptrdiff_t tap = 0;;) {
            convolve(job, job.patch_offsets + tap * job.pixels + pixel, block);
            if (rounds_operands || job.pool_taps == 1) [[likely]]
                break;
            if (!integers && job.marks_winners)
                block.update(
                    [&](Vector sum, int, int) { return marked(sum, winner_marks - 1, static_cast<int>(tap)); });
            if (tap > 0) block.combine(largest, width, [](Vector a, Vector b) { return larger_sums(a, b); });
            if (++tap == job.pool_taps) break;
            block.store_rows(largest, width, width);
        }
        block.update([](Vector sum, int, int) { return sums_as_floats(sum); });
        if constexpr (rounds_operands) {
            block.scale(job.input_scales + pixel, 1, job.weights);
            block.update([&](Vector sum, int, int lane) { return sum + load(job.to.biases + lane); });
        }
        finish(block, job.to, pixel, 0);
    }
}

inline void direct(const DirectJob& job) {
    with_constant<1, widest_panel(registers)>(divide_up(job.to.channels, lanes), [&]<int Vectors>() {
        in_even_blocks<DirectJob::most_rows(registers, Vectors)>(
            job.pixels, [&]<int Rows>(int first, int blocks) { run_blocks<Rows, Vectors>(job, first, blocks); });
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
