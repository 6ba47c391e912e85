#pragma once

#include "backends/cpu/simd/floats/exponential.h"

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
    DUSKNET_INLINE static Value logistic(const Value& values) {
        return Value::zip(values, values, [](Vector x, Vector) { return DUSKNET_ISA::logistic(x); });
    }
    DUSKNET_INLINE static Value exp(const Value& values) {
        return Value::zip(values, values, [](Vector x, Vector) { return exponential(x); });
    }

    DUSKNET_INLINE static Value floor(const Value& values) {
        return Value::zip(values, max(values, 0.0F - values), [](Vector x, Vector magnitude) {
            const Vector truncated = __builtin_convertvector(__builtin_convertvector(x, IntegerVector), Vector);
            const Vector floored = truncated > x ? truncated - 1.0F : truncated;
            return magnitude < 0x1p23F ? floored : x;  // larger floats are whole already
        });
    }
};

}  // namespace dusknet::cpu::DUSKNET_ISA
