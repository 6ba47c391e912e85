#pragma once

#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/winograd/toom_cook.h"
#include "backends/cpu/training_microkernels.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline constexpr auto take_second = [](Vector /*first*/, Vector second) { return second; };
inline constexpr auto add_both = [](Vector first, Vector second) { return first + second; };

template <int Rows, int Vectors>
[[gnu::noinline]] void add_outer_products(const OuterProductJob& job, int column, int first_row, int blocks) {
    const ptrdiff_t left_stride = job.left.stride;
    const ptrdiff_t right_stride = job.right.stride;
    for (int row = first_row; blocks > 0; --blocks, row += Rows) {
        float* const sums = job.sums.data + row * job.sums.stride + column;
        const float* left = job.left.data + row;
        const float* right = job.right.data + column;
        Block<Rows, Vectors> block{};
        int steps = job.depth;
        do {
            block.add_products([&](int i) { return left[i]; }, [&](int lane) { return load(right + lane); });
            left += left_stride;
            right += right_stride;
        } while (--steps > 0);
        if (job.accumulates) block.combine(sums, job.sums.stride, add_both);
        block.store_rows(sums, job.sums.stride, job.columns - column);
    }
}

template <int Rows, int Taps>
[[gnu::noinline]] void sum_taps(const DepthwiseGradientJob& job, int first_row, int first_tap, int channel) {
    const ptrdiff_t down = job.taps.row_stride;
    const ptrdiff_t across = job.taps.point_stride;
    const float* delta = job.delta.data + channel;
    Block<Rows * Taps, 1> block{};
    for (int y = 0; y < job.height; ++y) {
        const float* corner =
            job.input.data + y * job.input.row_stride + first_row * down + first_tap * across + channel;
        for (int x = 0; x < job.width; ++x, corner += job.input.point_stride, delta += job.delta.stride) {
            const Vector factor = load(delta);
            block.update([&](Vector sum, int tap, int) {
                return sum + factor * load(corner + tap / Taps * down + tap % Taps * across);
            });
        }
    }
    float* const sums = job.sums.data + (first_row * job.taps_x + first_tap) * job.sums.stride + channel;
    block.combine(sums, job.sums.stride, add_both);
    block.store_rows(sums, job.sums.stride, lanes);
}

template <int Rows, int Vectors>
[[gnu::noinline]] void sum_winners(const WinnerGradientJob& job, int first_row, int first) {
    const ptrdiff_t sum_stride = round_up(job.run, lanes);
    const float* const input = job.input + first_row * job.row_stride + first;
    for (int filter = 0; filter < job.filters; ++filter) {
        float* const sums = job.sums + (filter * job.rows + first_row) * sum_stride + first;
        Block<Rows, Vectors> block{};
        block.combine(sums, sum_stride, take_second);
        for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
            const int mark =
                __builtin_bit_cast(int, job.marked.data[pixel * job.marked.stride + filter]) & (winner_marks - 1);
            const Vector delta = broadcast(job.delta.data[pixel * job.delta.stride + filter]);
            block.combine(input + job.patch_offsets[pixel * winner_marks + mark], job.row_stride,
                          [&](Vector sum, Vector value) { return sum + delta * value; });
        }
        block.store_rows(sums, sum_stride, Vectors * lanes);
    }
}

template <int Side>
void transform_tile_of_deltas(const InputTransformJob job) {
    Word* output = job.output.data;
    for (int channel = 0; channel < job.words; channel += lanes, output += job.vector_stride) {
        Vector half_done[max_winograd_points][Side];
        for (int x = 0; x < Side; ++x) {
            const std::byte* input = job.input.data + x * job.input.point_stride + channel * element_bytes;
            Vector column[Side];
            DUSKNET_UNROLL
            for (int y = 0; y < Side; ++y) {
                column[y] = x < job.columns.end && y < job.rows.end ? load(input + y * job.input.row_stride) : Vector{};
            }
            evaluate_taps(column, [&](int y, Vector value) { half_done[y][x] = value; });
        }
        for (int y = 0; y < job.points_y; ++y) {
            evaluate_taps(half_done[y], [&](int x, Vector value) {
                if (x < job.points_x) store(output + y * job.output.row_stride + x * job.output.point_stride, value);
            });
        }
    }
}

inline void outer_product(const OuterProductJob& job) {
    in_even_blocks<widest_panel(registers)>(divide_up(job.columns, lanes), [&]<int Vectors>(int first, int panels) {
        for (int column = first * lanes; panels > 0; --panels, column += Vectors * lanes) {
            in_even_blocks<OuterProductJob::most_rows(registers, Vectors)>(
                job.rows,
                [&]<int Rows>(int row, int blocks) { add_outer_products<Rows, Vectors>(job, column, row, blocks); });
        }
    });
}

inline void depthwise_gradient(const DepthwiseGradientJob& job) {
    for (int channel = 0; channel < job.channels; channel += lanes) {
        if (job.taps_y == 3 && job.taps_x == 3) {
            sum_taps<3, 3>(job, 0, 0, channel);
            continue;
        }
        in_even_blocks<DepthwiseGradientJob::most_taps>(job.taps_x, [&]<int Taps>(int first, int runs) {
            for (int i = 0; i < runs * job.taps_y; ++i)
                sum_taps<1, Taps>(job, i / runs, first + i % runs * Taps, channel);
        });
    }
}

inline void winner_gradient(const WinnerGradientJob& job) {
    in_even_blocks<3>(divide_up(job.run, lanes), [&]<int Vectors>(int first, int pieces) {
        constexpr int most_rows = std::min(7, (registers - 2) / Vectors);
        in_even_blocks<most_rows>(job.rows, [&]<int Rows>(int row, int blocks) {
            for (int i = 0; i < blocks * pieces; ++i) {
                sum_winners<Rows, Vectors>(job, row + i / pieces * Rows, (first + i % pieces * Vectors) * lanes);
            }
        });
    });
}

inline void transform_deltas(const InputTransformJob& job, int side) {
    with_constant<2, max_winograd_points - 1>(side, [&]<int Side>() { transform_tile_of_deltas<Side>(job); });
}

inline void unpool(const UnpoolJob& job) {
    const PoolRow pool = job.row;
    const Pixels<const float> input = job.input;
    for (int x = 0; x < pool.output_width; ++x) {
        const int left = max(x * pool.stride - pool.padding, 0);
        const int right = min(x * pool.stride - pool.padding + pool.taps, pool.input_width);
        const auto for_window = [&](const auto& visit) {
            for (int start = 0; start < pool.rows * pool.input_width; start += pool.input_width) {
                for (int pixel = start + left; pixel < start + right; ++pixel) visit(pixel);
            }
        };
        for (int channel = 0; channel < pool.channels; channel += lanes) {
            Vector largest = broadcast(-__builtin_inff());
            IntegerVector winner{};
            for_window([&](int pixel) {
                const Vector value = load(input.data + pixel * input.stride + channel);
                winner = value > largest ? pixel - IntegerVector{} : winner;
                largest = max(value, largest);
            });
            const Vector delta = load(job.delta.data + x * job.delta.stride + channel);
            for_window([&](int pixel) {
                float* const sum = job.sums.data + pixel * job.sums.stride + channel;
                store_up_to(sum, load(sum) + (winner == pixel ? delta : Vector{}), pool.channels - channel);
            });
        }
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
