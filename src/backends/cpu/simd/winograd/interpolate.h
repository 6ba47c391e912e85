#pragma once

#include "backends/cpu/simd/winograd/toom_cook.h"

// The transform of the output.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

using Line = Vector[max_winograd_points];
using Tile = Line[max_winograd_points];

template <int Count, int Outputs>
[[gnu::noinline]] void interpolate_columns(const OutputTransformJob& job, int channel, Tile& half_done) {
    const ptrdiff_t row_stride = job.sums.row_stride;
    const ptrdiff_t point_stride = job.sums.point_stride;
    const float* sums = job.sums.data + channel;
    for (int x = 0, end = job.points_x; x < end; ++x, sums += point_stride) {
        Vector column[Count];
        DUSKNET_UNROLL
        for (int y = 0; y < Count; ++y) {
            column[y] = load(sums + y * row_stride);
            keep_in_register(column[y]);
        }
        interpolate<Outputs>(column, [&](int y, Vector value) { half_done[y][x] = value; });
    }
}

template <int Count, int Outputs, class Emit>
DUSKNET_INLINE void interpolate_row(const Line& line, Vector bias, const Emit& emit) {
    Vector row[Count];
    DUSKNET_UNROLL
    for (int x = 0; x < Count; ++x) {
        row[x] = line[x];
        keep_in_register(row[x]);
    }
    // Each output takes the sum at the point 1 exactly once, so one addition gives them all their bias.
    if (!integers) row[Count > at_one ? at_one : at_zero] += bias;
    interpolate<Outputs>(row, emit);
}

template <int Count, int Outputs>
[[gnu::noinline]] void finish_rows(const OutputTransformJob& job, int channel, const Tile& half_done) {
    const Destination to = job.to;
    const Vector bias = load(job.bias + channel);
    for (ptrdiff_t y = 0; y < job.rows.end; ++y) {
        Block<Outputs, 1> row{};
        interpolate_row<Count, Outputs>(half_done[y], bias, [&](int x, Vector value) { row.sums[x][0] = value; });
        finish(row, to, job.first_pixel + y * job.output_width, channel);
    }
}

template <int Count, int Outputs, bool Marks>
[[gnu::noinline]] void pool_rows(const OutputTransformJob& job, int channel, const Tile& half_done) {
    const Vector lowest = broadcast(-__builtin_inff());
    const Destination to = job.to;
    const Vector bias = load(job.bias + channel);
    ptrdiff_t first_pixel = job.first_pixel;
    for (int top = 0; top < job.rows.end; top += job.pool, first_pixel += job.output_width) {
        Block<Outputs, 1> tallest{};
        tallest.update([&](Vector, int, int) { return lowest; });
        for (int y = max(top, job.rows.begin); y < min(top + job.pool, job.rows.end); ++y) {
            interpolate_row<Count, Outputs>(half_done[y], bias, [&](int x, Vector value) {
                if (Marks) value = marked(value, winner_marks - 1, (y - top) * job.pool);
                tallest.sums[x][0] = max(tallest.sums[x][0], value);
            });
        }
        Block<1, 1> window{{{lowest}}};
        ptrdiff_t pixel = first_pixel;
        int window_end = job.pool;
        DUSKNET_UNROLL
        for (int x = 0; x < Outputs; ++x) {
            Vector value = tallest.sums[x][0];
            if (Marks) value = as<Vector>(as<IntegerVector>(value) + (x + job.pool - window_end));
            if (job.columns.contains(x)) window.sums[0][0] = max(window.sums[0][0], value);
            if (x + 1 < window_end) continue;
            finish(window, to, pixel++, channel);
            window.sums[0][0] = lowest;
            window_end += job.pool;
        }
    }
}

/// Calls `body.operator()<points, outputs>()` for a line of `count` points.
template <class Body>
DUSKNET_INLINE void with_line_shape(int count, int taps, const Body& body) {
    with_constant<fewest_taps, most_points>(count, [&]<int Count>() {
        with_constant<std::max(1, Count - most_taps + 1), Count - fewest_taps + 1>(
            Count - taps + 1, [&]<int Outputs>() { body.template operator()<Count, Outputs>(); });
    });
}

inline void transform_output(const OutputTransformJob& job) {
    decltype(&interpolate_columns<3, 1>) columns = nullptr;
    decltype(&finish_rows<3, 1>) rows = nullptr;
    with_line_shape(job.points_y, job.taps,
                    [&]<int Count, int Outputs>() { columns = interpolate_columns<Count, Outputs>; });
    with_line_shape(job.points_x, job.taps, [&]<int Count, int Outputs>() {
        rows = finish_rows<Count, Outputs>;
        // A tile holds whole windows of 2, 3 or 4.
        if constexpr (Outputs % 2 == 0 || Outputs % 3 == 0) {
            if (job.pool > 1)
                rows = job.marks_winners ? pool_rows<Count, Outputs, !integers> : pool_rows<Count, Outputs, false>;
        }
    });
    for (int channel = 0; channel < job.to.channels; channel += lanes) {
        Tile half_done;
        columns(job, channel, half_done);
        rows(job, channel, half_done);
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
