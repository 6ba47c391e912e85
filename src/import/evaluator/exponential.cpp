#include "import/evaluator/exponential.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/each_isa.h"
#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

/// Within two units of the last place. Unlike the C library's, it vectorises.
[[gnu::always_inline]] inline float exp_of(float x) {
    constexpr float rounder = 0x1.8p23F;  // a sum with it has the nearest integer in its low bits
    const float shifted = x * 1.44269504F + rounder;
    const float n = shifted - rounder;
    const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const float cubic = ((r * (1.0F / 5040) + 1.0F / 720) * r + 1.0F / 120) * r + 1.0F / 24;
    const float series = ((cubic * r + 1.0F / 6) * r + 0.5F) * (r * r) + r + 1.0F;
    const auto half_power = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 126) << 23);
    const float result = series * 2.0F * half_power;
    return x < -86.0F ? 0 : x > 88.73F ? INFINITY : result;
}

FOR_EACH_ISA void exp_run(const float* from, int64_t count, float* __restrict to) {
    for (int64_t i = 0; i < count; ++i) to[i] = exp_of(from[i]);
}

FOR_EACH_ISA void sigmoid_run(const float* from, int64_t count, float* __restrict to) {
    for (int64_t i = 0; i < count; ++i) to[i] = 1 / (exp_of(-from[i]) + 1);
}

Array map_runs(const Array& array, void (*function)(const float*, int64_t, float*)) {
    const float* from = array.floats().data();
    return written<float>(array.shape(), [&](float* to) {
        for_each_part(array.count(), 1,
                      [&](int64_t begin, int64_t end) { function(from + begin, end - begin, to + begin); });
    });
}

constexpr int64_t strip_columns = 256;

FOR_EACH_ISA void softmax_strip(const float* from, int64_t rows, int64_t columns, int64_t stride,
                                float* __restrict to) {
    float peaks[strip_columns];
    double sums[strip_columns];
    float factors[strip_columns];
    std::fill_n(peaks, columns, -INFINITY);
    std::fill_n(sums, columns, 0.0);
    for (int64_t row = 0; row < rows * stride; row += stride) {
        for (int64_t i = 0; i < columns; ++i) peaks[i] = peaks[i] < from[row + i] ? from[row + i] : peaks[i];
    }
    for (int64_t row = 0; row < rows * stride; row += stride) {
        for (int64_t i = 0; i < columns; ++i) sums[i] += to[row + i] = exp_of(from[row + i] - peaks[i]);
    }
    for (int64_t i = 0; i < columns; ++i) factors[i] = 1 / static_cast<float>(sums[i]);
    for (int64_t row = 0; row < rows * stride; row += stride) {
        for (int64_t i = 0; i < columns; ++i) to[row + i] *= factors[i];
    }
}

}  // namespace

Array exponential(const Array& array) { return map_runs(array, exp_run); }

Array sigmoid(const Array& array) { return map_runs(array, sigmoid_run); }

Array softmax_of_columns(const Array& array) {
    const AroundAxis around(array.shape(), 1);
    const int64_t rows = around.extent, columns = around.inner;
    if (columns == 1 && around.outer > 1)  // vectors run along the rows, so those should be long
        return transposed(softmax_of_columns(transposed(array, {2, 1, 0})), {2, 1, 0});
    const float* from = array.floats().data();
    return written<float>(array.shape(), [&](float* to) {
        for_each_part(around.outer * columns, rows, [&](int64_t begin, int64_t end) {
            for (int64_t width = 0; begin < end; begin += width) {
                const int64_t column = begin % columns, at = (begin - column) * rows + column;
                width = std::min({strip_columns, columns - column, end - begin});
                softmax_strip(from + at, rows, width, columns, to + at);
            }
        });
    });
}

}  // namespace dusknet::importer
