#pragma once

#include "backends/cpu/simd/floats/numbers.h"

// The products of floats as they are.

namespace dusknet::cpu::DUSKNET_ISA {

constexpr bool rounds_operands = false;

DUSKNET_INLINE Vector add_direct_products(Vector sums, Vector inputs, Vector weights) {
    return add_float_products(sums, inputs, weights);
}
DUSKNET_INLINE Vector add_point_products(Vector sums, Vector inputs, Vector weights) {
    return add_float_products(sums, inputs, weights);
}

constexpr DirectInput direct_input{};
using DirectLanes = FloatLanes;
using PointLanes = FloatLanes;

DUSKNET_INLINE Vector sums_as_floats(Vector sums) { return sums; }

}  // namespace dusknet::cpu::DUSKNET_ISA
