#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/entry_points.h"
#include "backends/cpu/simd/toom_cook.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Takes one step of a lookahead, into the second-level cache.
DUSKNET_INLINE void prefetch(Lookahead& ahead) {
    for (int line = 0; line < ahead.lines; ++line, ahead.next += cache_line_floats)
        __builtin_prefetch(ahead.next, 0, 2);
}

/// `filters_at(address)` makes a vector of weights from what is stored.
template <int Rows, int Vectors, class Function>
DUSKNET_INLINE void add_all_depths(Block<Rows, Vectors>& block, const ProductJob& job, const float* inputs,
                                   const float* weights, Lookahead& ahead, const Function& filters_at) {
    int left = job.depth;
    do {
        prefetch(ahead);
        const float* input = inputs;
        const float* const end = inputs + min(left, lanes);
        do {
            block.add_products([&](int row) { return input[row * lanes]; },
                               [&](int lane) { return filters_at(weights + lane); });
            advance(weights, Vectors * lanes);
        } while (++input < end);
        inputs += job.input_vector_stride;
    } while ((left -= lanes) > 0);
}

/// Evaluates lines of two or three taps at a point as it goes. Additions come free beside the multiplications on many
/// processors, so the points 1 and -1 use nothing else.
template <int Rows, int Vectors>
DUSKNET_INLINE void add_evaluating(Block<Rows, Vectors>& block, const ProductJob& job, int point, const float* inputs,
                                   Lookahead& ahead) {
    const ptrdiff_t next = job.weight_stride;
    const auto add = [&](const auto& filters_at) __attribute__((always_inline)) {
        add_all_depths(block, job, inputs, job.weights, ahead, filters_at);
    };
    const float p = powers.at[point][1];
    if (job.taps == 2) {
        add([=](const float* tap) { return load(tap) + p * load(tap + next); });
    } else if (point == at_one) {
        add([=](const float* tap) { return load(tap) + load(tap + 2 * next) + load(tap + next); });
    } else if (point == at_one + 1) {
        add([=](const float* tap) { return load(tap) + load(tap + 2 * next) - load(tap + next); });
    } else {
        add([=](const float* tap) { return load(tap) + p * (load(tap + next) + p * load(tap + 2 * next)); });
    }
}

template <int Rows, int Vectors, bool Evaluates>
[[gnu::noinline]] void multiply_blocks(const ProductJob& job, Range some_points, int first, int blocks) {
    constexpr int width = Vectors * lanes;
    Lookahead ahead = *job.lookahead;
    for (int point = some_points.begin; point < some_points.end; ++point) {
        for (ptrdiff_t tile = first; tile < first + blocks * Rows; tile += Rows) {
            const float* inputs = job.inputs + point * job.input_point_stride + tile * lanes;
            float* sums = job.sums + point * job.sum_point_stride + tile * width;
            Block<Rows, Vectors> block{};
            if (job.accumulates)
                block.update([&](Vector, int row, int lane) { return load(sums + row * width + lane); });
            if constexpr (Evaluates) {
                add_evaluating(block, job, point, inputs, ahead);
            } else {
                const int plane = job.taps > 0 && point == at_infinity ? job.taps - 1 : point;
                add_all_depths(block, job, inputs, job.weights + plane * job.weight_stride, ahead,
                               [](const float* weights) { return load(weights); });
            }
            block.store_rows(sums, width, width);
        }
    }
    *job.lookahead = ahead;
}

}  // namespace

void multiply_points(const ProductJob& job) {
    // At 0 and at infinity a line's value is its first and its last tap.
    const Range stored = job.taps == 0 ? job.points : intersection(job.points, {0, at_one});
    const Range evaluated = intersection(job.points, {stored.end, max_winograd_points});
    with_constant<1, widest_panel(registers)>(job.vectors, [&]<int Vectors>() {
        in_even_blocks<ProductJob::most_rows(registers, Vectors)>(
            job.tiles.size(), [&]<int Rows>(int first, int blocks) {
                first += job.tiles.begin;
                if (stored.size() > 0) multiply_blocks<Rows, Vectors, false>(job, stored, first, blocks);
                if (evaluated.size() > 0) multiply_blocks<Rows, Vectors, true>(job, evaluated, first, blocks);
            });
    });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
