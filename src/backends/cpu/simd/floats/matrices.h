#pragma once

#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/floats/vector_math.h"

// The steps of attention.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// One size of block serves any count of rows: the last repeats a row, and does not store the repeats.
template <int Vectors>
[[gnu::noinline]] void multiply_panel(const MatrixJob& given, int column) {
    constexpr int rows = 6;
    const MatrixJob job = given;
    for (int first = 0; first < job.rows; first += rows) {
        const float* a[rows];
        DUSKNET_UNROLL
        for (int row = 0; row < rows; ++row) {
            a[row] = job.a;
            advance(a[row], min(first + row, job.rows - 1) * job.a_row_stride);
        }
        Block<rows, Vectors> block{};
        const float* b = job.b.data + column;
        ptrdiff_t offset = 0;
        for (int left = job.depth; left > 0; --left, offset += job.a_depth_stride, b += job.b.stride) {
            block.add_products([&](int row) { return a[row][offset]; }, [&](int lane) { return load(b + lane); });
        }
        block.update([&](Vector sum, int row, int lane) __attribute__((always_inline)) {
            if (first + row >= job.rows) return sum;
            float* const c = job.c.data + (first + row) * job.c.stride + column + lane;
            store_up_to(c, job.accumulates ? sum + load(c) : sum,
                        lane < (Vectors - 1) * lanes ? lanes : job.columns - column - lane);
            return sum;
        });
    }
}

inline void multiply_matrices(const MatrixJob& job) {
    constexpr int most = registers >= 32 && !multiplies_by_lane ? 4 : 2;
    for (int column = 0; column < job.columns; column += most * lanes) {
        with_constant<1, most>(min(most, divide_up(job.columns - column, lanes)),
                               [&]<int Vectors>() { multiply_panel<Vectors>(job, column); });
    }
}

static_assert(softmax_vectors == Bundle::count);

DUSKNET_INLINE Bundle load_row(const float* matrix, ptrdiff_t row) {
    Bundle values;
    DUSKNET_UNROLL
    for (int i = 0; i < Bundle::count; ++i) values.parts[i] = load(matrix + (row * Bundle::count + i) * lanes);
    return values;
}

DUSKNET_INLINE void store_row(float* matrix, ptrdiff_t row, const Bundle& values) {
    DUSKNET_UNROLL
    for (int i = 0; i < Bundle::count; ++i) store(matrix + (row * Bundle::count + i) * lanes, values.parts[i]);
}

[[gnu::flatten]] inline void softmax_columns(float* matrix, int rows) {
    Bundle largest = load_row(matrix, 0);
    for (int row = 1; row < rows; ++row) largest = VectorMath::max(largest, load_row(matrix, row));
    Bundle sum = 0;
    for (int row = 0; row < rows; ++row) {
        const Bundle power = VectorMath::exp(load_row(matrix, row) - largest);
        store_row(matrix, row, power);
        sum = sum + power;
    }
    const Bundle inverse = 1.0F / sum;
    for (int row = 0; row < rows; ++row) store_row(matrix, row, load_row(matrix, row) * inverse);
}

[[gnu::flatten]] inline void softmax_columns_gradient(float* deltas, const float* weights, int rows, float factor) {
    Bundle mean = 0;
    for (int row = 0; row < rows; ++row) mean = mean + load_row(deltas, row) * load_row(weights, row);
    for (int row = 0; row < rows; ++row)
        store_row(deltas, row, (load_row(deltas, row) - mean) * load_row(weights, row) * factor);
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
