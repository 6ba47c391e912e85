#pragma once

#include "backends/cpu/simd/vector.h"

namespace dusknet::cpu::DUSKNET_ISA {

/// The vector counterpart of ScalarMath.
struct VectorMath {
    using Value = Vector;

    DUSKNET_INLINE static Vector constant(float value) { return broadcast(value); }
    DUSKNET_INLINE static Vector max(Vector a, Vector b) { return DUSKNET_ISA::max(a, b); }
    DUSKNET_INLINE static Vector min(Vector a, Vector b) { return DUSKNET_ISA::min(a, b); }
    DUSKNET_INLINE static Vector logistic(Vector x) { return 1.0F / (1.0F + exp(-x)); }

    DUSKNET_INLINE static Vector floor(Vector x) {
        const Vector truncated = __builtin_convertvector(__builtin_convertvector(x, IntegerVector), Vector);
        const Vector floored = truncated > x ? truncated - 1.0F : truncated;
        return max(x, -x) < 0x1p23F ? floored : x;  // larger floats are whole already
    }

    /// e^x = 2^n e^r with |r| <= ln(2) / 2, where the series to r^6 is good to about one part in 10^7.
    DUSKNET_INLINE static Vector exp(Vector x) {
        constexpr float log2_e = 1.44269504F;
        constexpr float ln2_high = 0.693359375F;  // so few bits that n times it is exact
        constexpr float ln2_low = -2.12194440e-4F;
        constexpr float rounder = 0x1.8p23F + 127;  // adding it leaves n plus the exponent's bias in the low bits

        x = min(constant(88), max(constant(-87), x));
        const Vector shifted = x * log2_e + rounder;
        const Vector n = shifted - rounder;
        const Vector r = x - n * ln2_high - n * ln2_low;
        Vector series = r * (1.0F / 720) + 1.0F / 120;
        series = ((((series * r + 1.0F / 24) * r + 1.0F / 6) * r + 0.5F) * r + 1.0F) * r + 1.0F;
        return series * __builtin_bit_cast(Vector, __builtin_bit_cast(IntegerVector, shifted) << 23);
    }
};

}  // namespace dusknet::cpu::DUSKNET_ISA
