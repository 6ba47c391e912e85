#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/entry_points.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

template <int Rows, int Vectors>
DUSKNET_INLINE void multiply_block(const ProductJob& job, const float* inputs, const float* weights, float* sums,
                                   Lookahead& ahead) {
    constexpr int width = Vectors * lanes;
    Block<Rows, Vectors> block{};
    if (job.accumulates) block.update([&](Vector, int row, int lane) { return load(sums + row * width + lane); });
    int left = job.depth;
    do {
        prefetch(ahead);
        const float* input = inputs;
        const float* const end = inputs + min(left, lanes);
        do {
            block.add_products([&](int row) { return input[row * lanes]; }, weights);
            weights += width;
        } while (++input < end);
        inputs += job.input_vector_stride;
    } while ((left -= lanes) > 0);
    block.store_rows(sums, width, width);
}

template <int Rows, int Vectors>
[[gnu::noinline]] void multiply_blocks(const ProductJob& shared_job, int first, int blocks) {
    const ProductJob job = shared_job;
    Lookahead ahead = *job.lookahead;
    for (ptrdiff_t point = 0; point < job.points; ++point) {
        for (ptrdiff_t tile = first; tile < first + blocks * Rows; tile += Rows) {
            multiply_block<Rows, Vectors>(job, job.inputs + point * job.input_point_stride + tile * lanes,
                                          job.weights + point * job.weight_point_stride,
                                          job.sums + point * job.sum_point_stride + tile * Vectors * lanes, ahead);
        }
    }
    *job.lookahead = ahead;
}

}  // namespace

void multiply_points(const ProductJob& job) {
    with_constant<1, widest_panel(registers)>(job.vectors, [&]<int Vectors>() {
        in_even_blocks<ProductJob::most_rows(registers, Vectors)>(
            job.tiles, [&]<int Rows>(int first, int blocks) { multiply_blocks<Rows, Vectors>(job, first, blocks); });
    });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
