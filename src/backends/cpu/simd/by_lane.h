#pragma once

#include "backends/cpu/simd/block.h"

// Four steps of a matrix product at once, for NEON. Each row's inputs wait in the lanes of one register, and the
// weights pass through another. A kind of `Lanes` says how a row is loaded, and how weights are multiplied by a lane.

namespace dusknet::cpu::DUSKNET_ISA {

struct FloatLanes {
    static constexpr int parts = 1;  // the instructions that one product takes

    DUSKNET_INLINE static Vector inputs(const Word* from) { return load(from); }
    DUSKNET_INLINE static Vector weights(Vector stored) { return stored; }

    template <int Lane, int Part>
    DUSKNET_INLINE static Vector add(Vector sums, Vector inputs, Vector weights) {
        return add_float_products(sums, broadcast(inputs[Lane]), weights);
    }
};

/// Adds the products of the vectors of weights from `Index` on. Each is made while the one before is multiplied,
/// because the small cores run instructions in order.
template <class Lanes, int Index, int Rows, int Vectors, class Weights>
DUSKNET_INLINE void add_from(Block<Rows, Vectors>& block, const Vector (&inputs)[Rows], Vector current,
                             const Weights& weights) {
    constexpr bool is_last = Index + 1 == lanes * Vectors;
    const Vector next = is_last ? current : Lanes::weights(as<Vector>(weights((Index + 1) * lanes)));
    DUSKNET_UNROLL
    for (int i = 0; i < Lanes::parts * Rows; ++i) {
        Vector& sums = block.sums[i % Rows][Index % Vectors];
        sums = i < Rows ? Lanes::template add<Index / Vectors, 0>(sums, inputs[i], current)
                        : Lanes::template add<Index / Vectors, 1>(sums, inputs[i % Rows], current);
    }
    if constexpr (!is_last) add_from<Lanes, Index + 1>(block, inputs, next, weights);
}

/// `input(row)` is where a row's inputs lie. `weights(index)` is the vector at that index of [step][channel], and is
/// called in that order.
template <class Lanes, int Rows, int Vectors, class Input, class Weights>
DUSKNET_INLINE void add_products_by_lane(Block<Rows, Vectors>& block, const Input& input, const Weights& weights) {
    const Vector first = Lanes::weights(as<Vector>(weights(0)));
    Vector inputs[Rows];
    DUSKNET_UNROLL
    for (int row = 0; row < Rows; ++row) inputs[row] = Lanes::inputs(input(row));
    add_from<Lanes, 0>(block, inputs, first, weights);
}

}  // namespace dusknet::cpu::DUSKNET_ISA
