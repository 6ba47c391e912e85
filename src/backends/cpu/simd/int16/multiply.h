#pragma once

#include "backends/cpu/simd/floats/numbers.h"
#include "backends/cpu/simd/int8/instructions.h"

// The products of floats that were rounded to 16 bits. All that comes before and after them is as for floats.

namespace dusknet::cpu::DUSKNET_ISA {

constexpr bool rounds_operands = true;

DUSKNET_INLINE Vector add_direct_products(Vector sums, Vector inputs, Vector weights) {
    return add_pairs(sums, inputs, weights);
}
DUSKNET_INLINE Vector add_point_products(Vector sums, Vector inputs, Vector weights) {
    return add_pairs(sums, inputs, weights);
}

constexpr DirectInput direct_input{.channels_per_word = 2};
using DirectLanes = PairLanes;
using PointLanes = PairLanes;

DUSKNET_INLINE Vector sums_as_floats(Vector sums) { return __builtin_convertvector(as<IntegerVector>(sums), Vector); }

}  // namespace dusknet::cpu::DUSKNET_ISA
