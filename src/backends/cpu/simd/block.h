#pragma once

#include "backends/cpu/simd/vector.h"

namespace dusknet::cpu::DUSKNET_ISA {

DUSKNET_INLINE Vector add_float_products(Vector sums, Vector inputs, Vector weights) { return sums + inputs * weights; }

/// Sums in registers: a row for each pixel or tile, and a few vectors of channels in each row.
template <int Rows, int Vectors>
struct Block {
    Vector sums[Rows][Vectors];

    /// Sets each sum to `next(sum, row, first channel)`.
    template <class Function>
    DUSKNET_INLINE void update(const Function& next) {
        DUSKNET_UNROLL
        for (int row = 0; row < Rows; ++row) {
            DUSKNET_UNROLL
            for (int vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] = next(sums[row][vector], row, vector * lanes);
            }
        }
    }

    /// One step of a matrix product: adds `input(row)` times `weights(first channel)` to each sum.
    template <auto AddProducts = add_float_products, class Input, class Weights>
    DUSKNET_INLINE void add_products(const Input& input, const Weights& weights) {
        Vector filters[Vectors];
        DUSKNET_UNROLL
        for (int vector = 0; vector < Vectors; ++vector) filters[vector] = weights(vector * lanes);
        DUSKNET_UNROLL
        for (int row = 0; row < Rows; ++row) {
            const Vector value = broadcast(input(row));
            DUSKNET_UNROLL
            for (int vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] = AddProducts(sums[row][vector], value, filters[vector]);
            }
        }
    }

    /// Multiplies each sum by the scale of its row, and by that of its filter.
    DUSKNET_INLINE void scale(const float* row_scales, ptrdiff_t stride, const Word* filter_scales) {
        update(
            [&](Vector sum, int row, int lane) { return sum * row_scales[row * stride] * load(filter_scales + lane); });
    }

    /// Sets each sum to `next(sum, the same lanes in memory)`.
    template <class Number, class Function>
    DUSKNET_INLINE void combine(const Number* from, ptrdiff_t stride, const Function& next) {
        DUSKNET_UNROLL
        for (int row = 0; row < Rows; ++row, advance(from, stride)) {
            DUSKNET_UNROLL
            for (int vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] = next(sums[row][vector], load(words_at(from) + vector * lanes));
            }
        }
    }

    /// Only the last vector of a row may have fewer than all its lanes among the `channels`.
    template <class Number>
    DUSKNET_INLINE void store_rows(Number* to, ptrdiff_t stride, int channels) const {
        constexpr int last = (Vectors - 1) * lanes;
        const auto store_with = [&](const auto& store_last) __attribute__((always_inline)) {
            DUSKNET_UNROLL
            for (int row = 0; row < Rows; ++row, advance(to, stride)) {
                DUSKNET_UNROLL
                for (int vector = 0; vector < Vectors - 1; ++vector)
                    store(words_at(to) + vector * lanes, sums[row][vector]);
                store_last(words_at(to) + last, sums[row][Vectors - 1]);
            }
        };
        if (channels >= Vectors * lanes) [[likely]] {
            store_with([](Word* address, Vector value) { store(address, value); });
        } else {
            store_with([&](Word* address, Vector value) { store_part(address, value, channels - last); });
        }
    }
};

}  // namespace dusknet::cpu::DUSKNET_ISA
