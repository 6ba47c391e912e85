#pragma once

#include "backends/cpu/simd/numbers.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Calls `body.operator()<vectors>(first lane)` for groups of vectors, so that several chains of sums overlap.
template <class Body>
DUSKNET_INLINE void in_lane_groups(int total, const Body& body) {
    constexpr int most = 4;
    for (int first = 0; first < total; first += most * lanes) {
        with_constant<1, most>(min(most, divide_up(total - first, lanes)),
                               [&]<int Vectors>() { body.template operator()<Vectors>(first); });
    }
}

/// Each output is `finish(all, the window's pixels)`, where `all` is `start` and the window's elements, combined.
template <class Combine, class Finish>
DUSKNET_INLINE void pool_windows(const PoolJob& job, Vector start, const Combine& combine, const Finish& finish) {
    const PoolRow& pool = job.row;
    const int words = words_for(pool.channels);
    const ptrdiff_t row_stride = pool.input_width * job.input.stride;
    for (int x = 0; x < pool.output_width; ++x) {
        const int left = max(x * pool.stride - pool.padding, 0);
        const int columns = min(x * pool.stride - pool.padding + pool.taps, pool.input_width) - left;
        in_lane_groups(words, [&]<int Vectors>(int word) {
            Block<1, Vectors> all{};
            all.update([&](Vector, int, int) { return start; });
            const std::byte* corner = job.input.data + left * job.input.stride + word * sizeof(Word);
            for (int row = 0; row < pool.rows; ++row) {
                const std::byte* pixel = corner + row * row_stride;
                for (int column = 0; column < columns; ++column, pixel += job.input.stride) {
                    all.update(
                        [&](Vector so_far, int, int lane) { return combine(so_far, load(words_at(pixel) + lane)); });
                }
            }
            all.update([&](Vector value, int, int) { return finish(value, pool.rows * columns); });
            all.store_rows(words_at(job.output.data + x * job.output.stride) + word, 0, words - word);
        });
    }
}

inline void max_pool(const PoolJob& job) {
    pool_windows(
        job, lowest_elements(), [](Vector a, Vector b) { return larger_elements(a, b); },
        [](Vector largest, int) { return largest; });
}

inline void sum_pixels(const SumJob& job) {
    const Reader reader(job.zero_point);
    in_lane_groups(job.channels, [&]<int Vectors>(int channel) {
        Block<1, Vectors> total{};
        const std::byte* pixel = job.input.data + channel * element_bytes;
        // In short runs, since a float sum rounds more the longer it gets.
        constexpr int longest_run = 32;
        for (int first = 0; first < job.pixels; first += longest_run) {
            Block<1, Vectors> run{};
            for (int left = min(longest_run, job.pixels - first); left > 0; --left, pixel += job.input.stride) {
                run.update(
                    [&](Vector so_far, int, int lane) { return so_far + reader.floats(pixel + lane * element_bytes); });
            }
            total.update([&](Vector so_far, int, int lane) { return so_far + run.sums[0][lane / lanes]; });
        }
        total.update([factor = job.factor](Vector sum, int, int) { return sum * factor; });
        total.store_rows(job.output + channel, 0, job.channels - channel);
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
