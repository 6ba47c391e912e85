#pragma once

#include "backends/cpu/simd/by_lane.h"
#include "backends/cpu/simd/winograd/toom_cook.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Takes one step of a lookahead, into the second-level cache.
DUSKNET_INLINE void prefetch(Lookahead& ahead) {
    for (int line = 0; line < ahead.lines; ++line, ahead.next += cache_line_floats)
        __builtin_prefetch(ahead.next, 0, 2);
}

/// `filters_at(address)` makes a vector of weights from what is stored. It is called once for each, in their order.
template <bool Unrolls, int Rows, int Vectors, class Function>
DUSKNET_INLINE void add_all_depths(Block<Rows, Vectors>& block, const ProductJob& job, const Word* inputs,
                                   const Word* weights, int left, Lookahead& ahead, const Function& filters_at) {
    constexpr int width = Vectors * lanes;
    const auto add_step = [&](const Word* input, const Word* filters) __attribute__((always_inline)) {
        block.template add_products<add_point_products>(
            [&](int row) { return load_lane(input + row * lanes); },
            [&](int lane) { return as<Vector>(filters_at(filters + lane)); });
    };
    if constexpr (Unrolls || multiplies_by_lane) {
        for (; left >= lanes; left -= lanes, inputs += job.input_vector_stride, advance(weights, lanes * width)) {
            prefetch(ahead);
            if constexpr (multiplies_by_lane) {
                add_products_by_lane<PointLanes>(
                    block, [&](int row) { return inputs + row * lanes; },
                    [&](int index) { return filters_at(weights + index); });
            } else {
                DUSKNET_UNROLL
                for (int step = 0; step < lanes; ++step) add_step(inputs + step, weights + step * width);
            }
        }
        if (left == 0) return;
    }
    do {
        prefetch(ahead);
        const Word* input = inputs;
        const Word* const end = inputs + min(left, lanes);
        do {
            add_step(input, weights);
            advance(weights, width);
        } while (++input < end);
        inputs += job.input_vector_stride;
    } while ((left -= lanes) > 0);
}

/// Writes the sums of some blocks of tiles at one point.
template <int Rows, int Vectors, bool Unrolls, class Function>
DUSKNET_INLINE void sum_blocks(const ProductJob& job, int point, int first, int blocks, const Word* weights,
                               Lookahead& ahead, const Function& filters_at) {
    constexpr int width = Vectors * lanes;
    for (ptrdiff_t done = 0; done == 0 || (integers && done < job.depth); done += longest_point_product) {
        const int depth = min(job.depth - static_cast<int>(done), longest_point_product);
        const Word* inputs =
            job.inputs + point * job.input_point_stride + done / lanes * job.input_vector_stride + first * lanes;
        float* sums = job.sums + point * job.sum_point_stride + first * width;
        const Word* const lines = weights + (rounds_operands ? 1 : done) * width;
        for (int left = blocks; left > 0; --left, inputs += Rows * lanes, sums += Rows * width) {
            Block<Rows, Vectors> block{};
            add_all_depths<Unrolls>(block, job, inputs, lines, depth, ahead, filters_at);
            block.update([](Vector sum, int, int) { return sums_as_floats(sum); });
            if constexpr (rounds_operands) {
                const ptrdiff_t tile = first + (blocks - left) * Rows;
                block.scale(job.input_scales + tile * ProductJob::tile_scales + point, ProductJob::tile_scales,
                            weights);
            } else if (job.accumulates || done > 0) {
                block.update([&](Vector sum, int row, int lane) { return sum + load(sums + row * width + lane); });
            }
            block.store_rows(sums, width, width);
        }
    }
}

/// Weights that need no evaluating: those of the first point, and the step to the next point's.
struct ReadyWeights {
    const Word* first;
    ptrdiff_t stride;
};

template <int Rows, int Vectors>
[[gnu::noinline]] void multiply_blocks(const ProductJob& job, Range some_points, ReadyWeights weights, int first,
                                       int blocks) {
    constexpr bool unrolls = lanes == 8;  // AVX2's steps are so short that a loop around each costs up to a tenth
    Lookahead ahead = *job.lookahead;
    for (int point = some_points.begin; point < some_points.end; ++point, weights.first += weights.stride) {
        sum_blocks<Rows, Vectors, unrolls>(job, point, first, blocks, weights.first, ahead,
                                           [](const Word* at) { return load(at); });
    }
    *job.lookahead = ahead;
}

template <int Vectors>
DUSKNET_INLINE void multiply_tiles(const ProductJob& job, Range some_points, Range tiles, ReadyWeights weights) {
    if (some_points.size() == 0) return;
    in_even_blocks<ProductJob::most_rows(registers, Vectors)>(tiles.size(), [&]<int Rows>(int first, int blocks) {
        multiply_blocks<Rows, Vectors>(job, some_points, weights, tiles.begin + first, blocks);
    });
}

/// Evaluates a line of two or three taps at p. If it `Keeps`, it also stores the values at p and -p, each vector after
/// the last.
template <bool Keeps>
struct Evaluator {
    ptrdiff_t stride;
    Word*& kept;
    int taps;
    PointNumber p;

    DUSKNET_INLINE PointVector operator()(const Word* line) const {
        const auto tap = [&](int index) { return as<PointVector>(load(line + index * stride)); };
        const PointVector even = taps == 2 ? tap(0) : tap(0) + static_cast<PointNumber>(p * p) * tap(2);
        PointVector odd = tap(1);
        if constexpr (Keeps) {
            keep_in_register(odd);
            store(kept + stride, as<Vector>(even - p * odd));
            store(kept, as<Vector>(even + p * odd));
            kept += lanes;
        }
        return even + p * odd;
    }
};

/// The first block of tiles, whose weights are evaluated on the way. Additions come free beside the multiplications on
/// many processors, so the points 1 and -1 use nothing else, nor do 2 and -2 for integers.
template <int Rows, int Vectors, bool Keeps>
[[gnu::noinline]] void evaluate_and_multiply(const ProductJob& job, Range some_points) {
    Lookahead ahead = *job.lookahead;
    for (int point = some_points.begin; point < some_points.end; ++point) {
        Word* kept = job.evaluated;
        const auto multiply = [&](int taps, PointNumber at) __attribute__((always_inline)) {
            sum_blocks<Rows, Vectors, false>(job, point, job.tiles.begin, 1, job.weights, ahead,
                                             Evaluator<Keeps>{job.weight_stride, kept, taps, at});
        };
        const auto p = static_cast<PointNumber>(powers.at[point][1]);
        if (!integers && job.taps == 2) {
            multiply(2, p);
        } else if (point == at_one) {
            multiply(3, 1);
        } else if (point == at_one + 1) {
            multiply(3, -1);
        } else if (!integers) {
            multiply(3, p);
        } else if (p > 0) {
            multiply(3, 2);
        } else {
            multiply(3, -2);
        }
    }
    *job.lookahead = ahead;
}

/// With several blocks of tiles, the shortest evaluates the weights at a pair of points for them all.
template <int Vectors>
void multiply_by_lines(const ProductJob& job) {
    // At 0 and at infinity a line's value is its first and its last tap.
    const ptrdiff_t to_last_tap = (job.taps - 1) * job.weight_stride;
    const Range stored = intersection(job.points, {0, at_one});
    multiply_tiles<Vectors>(job, stored, job.tiles, {job.weights + stored.begin * to_last_tap, to_last_tap});

    constexpr int most_rows = ProductJob::most_rows(registers, Vectors);
    const Range rest = intersection(job.points, {at_one, max_winograd_points});
    if constexpr (!is_fallback) {
        if (job.tiles.size() <= most_rows) {
            return with_constant<1, most_rows>(
                job.tiles.size(), [&]<int Rows>() { evaluate_and_multiply<Rows, Vectors, false>(job, rest); });
        }
    }
    constexpr Range first_rows = is_fallback ? Range{1, 2} : Range{(most_rows + 1) / 2, most_rows + 1};
    const int rows = is_fallback ? 1 : job.tiles.size() / divide_up(job.tiles.size(), most_rows);
    for (int point = rest.begin, pair_end = 0; point < rest.end; point = pair_end) {
        pair_end = min(round_up(point + 1, 2), rest.end);
        const Range first{point, point + 1};
        const Range mirror{first.end, pair_end};  // none if this is -p
        with_constant<first_rows.begin, first_rows.end - 1>(
            rows, [&]<int Rows>() { evaluate_and_multiply<Rows, Vectors, true>(job, first); });
        multiply_tiles<Vectors>(job, first, {job.tiles.begin + rows, job.tiles.end}, {job.evaluated});
        multiply_tiles<Vectors>(job, mirror, job.tiles, {job.evaluated + job.weight_stride});
    }
}

inline void multiply_points(const ProductJob& job) {
    with_constant<1, widest_panel(registers)>(job.vectors, [&]<int Vectors>() {
        if constexpr (!rounds_operands) {
            if (job.taps > 0) return multiply_by_lines<Vectors>(job);
        }
        const ptrdiff_t stride = job.weight_stride;
        multiply_tiles<Vectors>(job, job.points, job.tiles, {job.weights + job.points.begin * stride, stride});
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
