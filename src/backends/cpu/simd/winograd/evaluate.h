#pragma once

#include "backends/cpu/simd/winograd/toom_cook.h"

// The transforms of the input and of the weights.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

using InputTile = PointVector[most_points][most_points];

template <int Count, bool Whole>
[[gnu::noinline]] void transform_columns(const InputTransformJob& job, const std::byte* input, InputTile& half_done) {
    const ptrdiff_t row_stride = job.input.row_stride;
    const ptrdiff_t point_stride = job.input.point_stride;
    const Reader reader(job.zero_point);
    const Range rows = job.rows;
    const Range columns = job.columns;
    for (int x = 0, end = job.points_x; x < end; ++x, input += point_stride) {
        PointVector column[Count];
        DUSKNET_UNROLL
        for (int y = 0; y < Count; ++y) {
            column[y] = Whole || (columns.contains(x) && rows.contains(y)) ? reader.for_points(input + y * row_stride)
                                                                           : PointVector{};
            keep_in_register(column[y]);
        }
        evaluate_inputs(column, [&](int y, PointVector value) { half_done[y][x] = value; });
    }
}

template <int Count>
[[gnu::noinline]] void transform_rows(const InputTransformJob& job, const InputTile& half_done, Word* output) {
    const ptrdiff_t row_stride = job.output.row_stride;
    const ptrdiff_t point_stride = job.output.point_stride;
    for (int y = 0, end = job.points_y; y < end; ++y, output += row_stride) {
        PointVector row[Count];
        DUSKNET_UNROLL
        for (int x = 0; x < Count; ++x) {
            row[x] = half_done[y][x];
            keep_in_register(row[x]);
        }
        evaluate_inputs(row, [&](int x, PointVector value) { store(output + x * point_stride, as<Vector>(value)); });
    }
}

template <int Taps, bool Raw>
void transform_lines(const WeightTransformJob job) {
    for (ptrdiff_t i = 0; i < job.size; i += lanes) {
        PointVector line[Taps];
        DUSKNET_UNROLL
        for (int tap = 0; tap < Taps; ++tap) {
            const ptrdiff_t index = tap * job.size + i;
            line[tap] = Raw ? load_raw_weights(job.weights, index) : as<PointVector>(load(job.weights + index));
        }
        evaluate_taps(line, [&](int point, PointVector value) {
            if (job.points.contains(point))
                store(job.output + (point - job.points.begin) * job.size + i, as<Vector>(value));
        });
    }
}

inline void transform_input(const InputTransformJob& job) {
    const bool whole = job.rows.size() == job.points_y && job.columns.size() == job.points_x;
    decltype(&transform_columns<most_points, false>) columns = nullptr;
    decltype(&transform_rows<most_points>) rows = nullptr;
    with_constant<fewest_taps, most_points>(job.points_y, [&]<int Count>() {
        columns = whole ? transform_columns<Count, !is_fallback> : transform_columns<Count, false>;
    });
    with_constant<fewest_taps, most_points>(job.points_x, [&]<int Count>() { rows = transform_rows<Count>; });

    Word* output = job.output.data;
    for (int word = 0; word < job.words; word += lanes, output += job.vector_stride) {
        InputTile half_done;
        columns(job, job.input.data + word * point_channels_per_word * element_bytes, half_done);
        rows(job, half_done, output);
    }
}

inline void transform_weights(const WeightTransformJob& job) {
    with_constant<fewest_taps, most_taps>(job.taps, [&]<int Taps>() {
        (job.are_raw ? transform_lines<Taps, integers> : transform_lines<Taps, false>)(job);
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
