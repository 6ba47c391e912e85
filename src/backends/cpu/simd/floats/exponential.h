#pragma once

#include "backends/cpu/simd/vector.h"

// e^x = 2^n 2^r, with n whole and |r| <= 1/2.

namespace dusknet::cpu::DUSKNET_ISA {

constexpr float log2_e = 1.44269504F;

/// An exponent of 2, split at its nearest whole number.
class SplitExponent {
public:
#if defined(__AVX512F__)
    // These instructions split and scale any float, so nothing needs clamping.
    DUSKNET_INLINE explicit SplitExponent(Vector x)
        : rest_(_mm512_reduce_ps(x, _MM_FROUND_NO_EXC)), whole_(x - rest_) {}

    /// value 2^n
    DUSKNET_INLINE Vector scaled(Vector value) const { return _mm512_maskz_scalef_ps(-1, value, whole_); }
#else
    DUSKNET_INLINE explicit SplitExponent(Vector unbounded) {
        constexpr float rounder = 0x1.8p23F + 127;  // adding it leaves n plus the exponent's bias in the low bits
        Vector lowest = broadcast(-125);
        Vector highest = broadcast(126);
        keep_in_register(lowest);  // g++ finds the instructions for max and min only if neither operand is a constant
        keep_in_register(highest);
        const Vector x = min(highest, max(lowest, unbounded));
        whole_ = x + rounder;
        rest_ = x - (whole_ - rounder);
    }

    /// value 2^n
    DUSKNET_INLINE Vector scaled(Vector value) const { return value * as<Vector>(as<IntegerVector>(whole_) << 23); }
#endif

    DUSKNET_INLINE Vector rest() const { return rest_; }

private:
    Vector rest_;
    Vector whole_;
};

/// By a minimax fit of 2^r that is good to one part in 10^7.
DUSKNET_INLINE Vector exponential(Vector x) {
    const SplitExponent power(x * log2_e);
    const Vector r = power.rest();
    return power.scaled(
        ((((r * 0.00132647272F + 0.00967151281F) * r + 0.0555073374F) * r + 0.240222421F) * r + 0.693146978F) * r +
        1.0F);
}

/// It must divide anyway, so 2^r is a ratio of two short polynomials, which is good to 5 parts in 10^7.
DUSKNET_INLINE Vector logistic(Vector x) {
    constexpr float odd = 8.67783833F;
    const SplitExponent power(x * -log2_e);
    const Vector r = power.rest();
    const Vector even = r * r + 25.0391064F;
    const Vector below = even - odd * r;
    return below / (below + power.scaled(even + odd * r));
}

}  // namespace dusknet::cpu::DUSKNET_ISA
