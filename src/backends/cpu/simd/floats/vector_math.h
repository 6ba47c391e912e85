#pragma once

#include "backends/cpu/simd/vector.h"

namespace dusknet::cpu::DUSKNET_ISA {

/// A few vectors that go through a formula side by side. One alone would spend most of a long formula waiting for its
/// own last result.
struct Bundle {
    static constexpr int count = 4;

    Vector parts[count];

    Bundle() = default;
    // NOLINTNEXTLINE(google-explicit-constructor): so that formulas can use plain numbers
    DUSKNET_INLINE Bundle(float value) {
        Vector all = broadcast(value);
        keep_in_register(all);  // g++ finds the instructions for max and min only if neither operand is a constant
        DUSKNET_UNROLL
        for (Vector& part : parts) part = all;
    }

    template <class Function>
    DUSKNET_INLINE static Bundle zip(const Bundle& a, const Bundle& b, const Function& combine) {
        Bundle result;
        DUSKNET_UNROLL
        for (int i = 0; i < count; ++i) result.parts[i] = combine(a.parts[i], b.parts[i]);
        return result;
    }
};

DUSKNET_INLINE Bundle operator+(const Bundle& a, const Bundle& b) {
    return Bundle::zip(a, b, [](Vector x, Vector y) { return x + y; });
}
DUSKNET_INLINE Bundle operator-(const Bundle& a, const Bundle& b) {
    return Bundle::zip(a, b, [](Vector x, Vector y) { return x - y; });
}
DUSKNET_INLINE Bundle operator*(const Bundle& a, const Bundle& b) {
    return Bundle::zip(a, b, [](Vector x, Vector y) { return x * y; });
}
DUSKNET_INLINE Bundle operator/(const Bundle& a, const Bundle& b) {
    return Bundle::zip(a, b, [](Vector x, Vector y) { return x / y; });
}

/// The counterpart of ScalarMath.
struct VectorMath {
    using Value = Bundle;

    DUSKNET_INLINE static Value constant(float value) { return value; }
    DUSKNET_INLINE static Value max(const Value& a, const Value& b) {
        return Value::zip(a, b, DUSKNET_ISA::max<Vector>);
    }
    DUSKNET_INLINE static Value min(const Value& a, const Value& b) {
        return Value::zip(a, b, DUSKNET_ISA::min<Vector>);
    }
    DUSKNET_INLINE static Value if_greater(const Value& a, const Value& b, const Value& yes, const Value& no) {
        Value result;
        DUSKNET_UNROLL
        for (int i = 0; i < Value::count; ++i) result.parts[i] = a.parts[i] > b.parts[i] ? yes.parts[i] : no.parts[i];
        return result;
    }
    DUSKNET_INLINE static Value logistic(const Value& x) { return 1.0F / (1.0F + power_of_two(x * -log2_e)); }
    /// x times its logistic, with one multiplication fewer.
    DUSKNET_INLINE static Value swish(const Value& x) { return x / (1.0F + power_of_two(x * -log2_e)); }
    DUSKNET_INLINE static Value exp(const Value& x) { return power_of_two(x * log2_e); }

    DUSKNET_INLINE static Value floor(const Value& values) {
        return Value::zip(values, max(values, 0.0F - values), [](Vector x, Vector magnitude) {
            const Vector truncated = __builtin_convertvector(__builtin_convertvector(x, IntegerVector), Vector);
            const Vector floored = truncated > x ? truncated - 1.0F : truncated;
            return magnitude < 0x1p23F ? floored : x;  // larger floats are whole already
        });
    }

private:
    static constexpr float log2_e = 1.44269504F;

    /// 2^r for |r| <= 1/2, by a minimax fit that is good to one part in 10^7.
    DUSKNET_INLINE static Value near_one(const Value& r) {
        return ((((r * 0.00132647272F + 0.00967151281F) * r + 0.0555073374F) * r + 0.240222421F) * r + 0.693146978F) *
                   r +
               1.0F;
    }

    /// 2^x = 2^n 2^r, with n whole.
    DUSKNET_INLINE static Value power_of_two(const Value& unbounded) {
#if defined(__AVX512F__)
        // These instructions split and scale any float, so nothing needs clamping.
        const Value r = Value::zip(unbounded, unbounded,
                                   [](Vector x, Vector) -> Vector { return _mm512_reduce_ps(x, _MM_FROUND_NO_EXC); });
        return Value::zip(near_one(r), unbounded - r,
                          [](Vector mantissa, Vector n) -> Vector { return _mm512_maskz_scalef_ps(-1, mantissa, n); });
#else
        constexpr float rounder = 0x1.8p23F + 127;  // adding it leaves n plus the exponent's bias in the low bits
        const Value x = min(126.0F, max(-125.0F, unbounded));
        const Value shifted = x + rounder;
        return Value::zip(near_one(x - (shifted - rounder)), shifted, [](Vector mantissa, Vector exponent) {
            return mantissa * __builtin_bit_cast(Vector, __builtin_bit_cast(IntegerVector, exponent) << 23);
        });
#endif
    }
};

}  // namespace dusknet::cpu::DUSKNET_ISA
