#pragma once

#include "backends/cpu/simd/floats/numbers.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline void karatsuba_inputs(PointGrid<const float> input, int channels, float* output) {
    for (ptrdiff_t channel = 0; channel < channels; channel += lanes) {
        Block<1, KaratsubaTile::side> middle{};
        DUSKNET_UNROLL
        for (const int y : {KaratsubaTile::centre, 0, 1, 3, 4}) {
            Block<1, KaratsubaTile::side> line{};
            Vector(&row)[KaratsubaTile::side] = line.sums[0];
            DUSKNET_UNROLL
            for (int x = 0; x < KaratsubaTile::side; ++x)
                row[x] = load(input.data + y * input.row_stride + x * input.point_stride + channel);
            row[0] -= row[KaratsubaTile::centre];
            row[KaratsubaTile::side - 1] -= row[KaratsubaTile::centre];
            if (y == KaratsubaTile::centre) middle = line;
            DUSKNET_UNROLL
            for (int x = 0; x < KaratsubaTile::side; ++x) {
                store(output + KaratsubaTile::position(y, x, channel, channels, lanes),
                      y == 0 || y == KaratsubaTile::side - 1 ? row[x] - middle.sums[0][x] : row[x]);
            }
        }
    }
}

/// One row of outputs of one tile, of which only `Columns` are inside the image.
template <int Columns, int Vectors>
DUSKNET_INLINE void add_up(const KaratsubaOutputJob& job, const float* sums, int y, ptrdiff_t pixel) {
    const auto column = [&](int part, int lane) {
        return load(sums + (6 * y + part) * job.product_stride + lane) +
               load(sums + (3 + part) * job.product_stride + lane);
    };
    Block<Columns, Vectors> block{};
    block.update([&](Vector, int x, int lane) { return column(2 * x, lane) + column(1, lane); });
    finish(block, job.to, pixel + y * job.output.width, 0);
}

inline void karatsuba_outputs(const KaratsubaOutputJob& given) {
    const KaratsubaOutputJob job = given;  // a copy, which the stores cannot change
    const int tiles_across = divide_up(job.output.width, 2);
    with_constant<1, widest_panel(registers)>(divide_up(job.to.channels, lanes), [&]<int Vectors>() {
        const float* sums = job.sums;
        int top = job.tiles.begin / tiles_across * 2;
        int left = job.tiles.begin % tiles_across * 2;
        for (int tile = job.tiles.begin; tile < job.tiles.end; ++tile, sums += Vectors * lanes) {
            const ptrdiff_t pixel = ptrdiff_t{top} * job.output.width + left;
            for (int y = 0; y < min(2, job.output.height - top); ++y) {
                if (left + 1 < job.output.width) {
                    add_up<2, Vectors>(job, sums, y, pixel);
                } else {
                    add_up<1, Vectors>(job, sums, y, pixel);
                }
            }
            if ((left += 2) >= job.output.width) {
                left = 0;
                top += 2;
            }
        }
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
