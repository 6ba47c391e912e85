#include "backends/cpu/simd/entry_points.h"
#include "backends/cpu/simd/toom_cook.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// `column_at(top)` evaluates at the job's row the column of a filter whose first tap is at `top`.
template <int Taps, class Function>
DUSKNET_INLINE void transform_filters(const WeightTransformJob& job, const Function& column_at) {
    const ptrdiff_t point_stride = job.point_stride;
    const int count = job.points;
    const float* filter = job.weights;
    float* output = job.output;
    for (int left = job.count; left > 0; --left, filter += Taps * Taps * lanes, output += lanes) {
        Vector line[Taps];
        DUSKNET_UNROLL
        for (int x = 0; x < Taps; ++x) line[x] = column_at(filter + x * lanes);
        evaluate_taps(line, count, [&](int point, Vector value) { store(output + point * point_stride, value); });
    }
}

template <int Taps>
void transform_row(const WeightTransformJob& job) {
    constexpr int row_stride = Taps * lanes;
    if (job.row < at_one) {
        const int offset = job.row == at_zero ? 0 : (Taps - 1) * row_stride;
        transform_filters<Taps>(job, [offset](const float* top) { return load(top + offset); });
        return;
    }
    transform_filters<Taps>(job, [point = broadcast(powers.at[job.row][1])](const float* top) {
        Vector value = load(top + (Taps - 1) * row_stride);
        DUSKNET_UNROLL
        for (int y = Taps - 2; y >= 0; --y) value = value * point + load(top + y * row_stride);
        return value;
    });
}

}  // namespace

void transform_weights(const WeightTransformJob& job) {
    with_constant<2, max_winograd_points - 1>(job.taps, [&]<int Taps>() { transform_row<Taps>(job); });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
