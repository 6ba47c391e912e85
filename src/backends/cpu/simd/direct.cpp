#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/entry_points.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

template <int Rows, int Vectors>
DUSKNET_INLINE void convolve(const DirectJob& job, const int32_t* patch_offsets, Lookahead& ahead,
                             Block<Rows, Vectors>& block) {
    const float* weights = job.weights;
    block.update([&](Vector, int, int lane) { return load(weights + lane); });
    const float* patches[Rows];
    DUSKNET_UNROLL
    for (int row = 0; row < Rows; ++row) patches[row] = job.input + patch_offsets[row];

    for (int run = 0; run < job.runs; ++run) {
        ptrdiff_t i = job.run_offsets[run];
        for (const ptrdiff_t run_end = i + job.run_length; i < run_end;) {
            prefetch(ahead);
            const ptrdiff_t step_end = min(run_end, i + DirectJob::step_depth);
            do {
                weights += Vectors * lanes;
                block.add_products([&](int row) { return patches[row][i]; }, weights);
            } while (++i < step_end);
        }
    }
}

template <int Rows, int Vectors>
[[gnu::noinline]] void run_blocks(const DirectJob& job, int first, int blocks, Lookahead& ahead) {
    const Destination to = job.to;
    for (ptrdiff_t pixel = first; blocks > 0; --blocks, pixel += Rows) {
        // Pooling keeps its running maximum in the output. The rectifier can wait for the last tap.
        float* const output = to.data + pixel * to.pixel_stride;
        Block<Rows, Vectors> block{};
        for (int tap = 0;;) {
            convolve(job, job.patch_offsets + ptrdiff_t{tap} * job.pixels + pixel, ahead, block);
            if (tap > 0) {
                block.update([&](Vector sum, int row, int lane) {
                    return max(sum, load(output + row * to.pixel_stride + lane));
                });
            }
            if (++tap == job.pool_taps) [[likely]]
                break;
            block.store_rows(output, to.pixel_stride, to.channels);
        }
        block.finish(to, pixel, 0);
    }
}

}  // namespace

void direct(const DirectJob& job) {
    Lookahead ahead = job.lookahead;
    with_constant<1, widest_panel(registers)>(divide_up(job.to.channels, lanes), [&]<int Vectors>() {
        in_even_blocks<DirectJob::most_rows(registers, Vectors)>(
            job.pixels, [&]<int Rows>(int first, int blocks) { run_blocks<Rows, Vectors>(job, first, blocks, ahead); });
    });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
