#include "backends/cpu/simd/entry_points.h"
#include "backends/cpu/simd/toom_cook.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

template <int Taps>
void transform_lines(const WeightTransformJob job) {
    for (ptrdiff_t i = 0; i < job.size; i += lanes) {
        Vector line[Taps];
        DUSKNET_UNROLL
        for (int tap = 0; tap < Taps; ++tap) line[tap] = load(job.weights + tap * job.size + i);
        evaluate_taps(line, [&](int point, Vector value) {
            if (job.points.contains(point)) store(job.output + (point - job.points.begin) * job.size + i, value);
        });
    }
}

}  // namespace

void transform_weights(const WeightTransformJob& job) {
    with_constant<2, max_winograd_points - 1>(job.taps, [&]<int Taps>() { transform_lines<Taps>(job); });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
