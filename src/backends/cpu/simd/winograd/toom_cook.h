#pragma once

#include "backends/cpu/simd/numbers.h"

// Winograd's three transforms along one axis, derived at compile time from the points. The loops unroll, and the
// terms whose coefficient is 0 or 1 fold away.

namespace dusknet::cpu::DUSKNET_ISA {

constexpr double points[max_winograd_points] = {0, /* infinity */ 0, 1, -1, 2, -2, 0.5, -0.5};

template <int Count>
struct Matrix {
    float at[Count][Count];
};

/// at[i][k] is point i to the power k.
constexpr Matrix<max_winograd_points> powers = [] {
    Matrix<max_winograd_points> result{};
    for (int i = 0; i < max_winograd_points; ++i) {
        double power = 1;
        for (int k = 0; k < max_winograd_points; ++k, power *= points[i]) result.at[i][k] = static_cast<float>(power);
    }
    return result;
}();

/// What the product of (x - p) over the other finite points p must be multiplied by to be 1 at a point.
constexpr double normaliser(int point, int count) {
    double product = 1;
    for (int other = 0; other < count && point != at_infinity; ++other) {
        if (other != point && other != at_infinity) product *= points[point] - points[other];
    }
    return 1 / product;
}

// The weights are never normalised, which leaves their transform the same for any count of points. Floats are
// normalised in the inputs. Integers must stay whole until they have been multiplied, and so are in the sums.
template <int Count>
constexpr Matrix<Count> sum_factors = [] {
    Matrix<Count> result{};
    for (int i = 0; i < Count; ++i) {
        for (int k = 0; k < Count; ++k) {
            result.at[i][k] = static_cast<float>(powers.at[i][k] * (integers ? normaliser(i, Count) : 1));
        }
    }
    return result;
}();

/// at[i] holds the coefficients of a polynomial that is 0 at all points but i.
template <int Count>
constexpr Matrix<Count> lagrange = [] {
    Matrix<Count> result{};
    for (int i = 0; i < Count; ++i) {
        double product[Count] = {integers ? 1 : normaliser(i, Count)};
        for (int other = 0; other < Count; ++other) {
            if (other == i || other == at_infinity) continue;
            for (int k = Count - 1; k >= 0; --k) product[k] = (k > 0 ? product[k - 1] : 0) - points[other] * product[k];
        }
        for (int k = 0; k < Count; ++k) {
            const bool rounding_only = product[k] > -1e-12 && product[k] < 1e-12;
            result.at[i][k] = rounding_only ? 0 : static_cast<float>(product[k]);
        }
    }
    return result;
}();

/// The sum of coefficients[k] * values[k] for k = first, first + step...
template <int Count>
DUSKNET_INLINE PointVector dot(const float* coefficients, const PointVector (&values)[Count], int first, int step) {
    PointVector sum = -PointVector{};  // unlike +0, adding -0 changes nothing, so the compiler may drop it
    DUSKNET_UNROLL
    for (int k = 0; k < Count; ++k) {
        if (k < first || (k - first) % step != 0 || coefficients[k] == 0) continue;
        sum += static_cast<PointNumber>(coefficients[k]) * values[k];
    }
    return sum;
}

/// Calls `emit(point, value)` with a line of a tile's inputs at each point.
template <int Count, class Emit>
DUSKNET_INLINE void evaluate_inputs(const PointVector (&inputs)[Count], const Emit& emit) {
    constexpr int first_pair = Count % 2 == 0 ? at_one : Count;  // an unpaired point spoils the symmetry of all
    DUSKNET_UNROLL
    for (int i = 0; i < first_pair; ++i) emit(i, dot(lagrange<Count>.at[i], inputs, 0, 1));
    DUSKNET_UNROLL
    for (int i = first_pair; i < Count; i += 2) {
        const PointVector even = dot(lagrange<Count>.at[i], inputs, 0, 2);
        const PointVector odd = dot(lagrange<Count>.at[i], inputs, 1, 2);
        emit(i, even + odd);
        emit(i + 1, even - odd);
    }
}

/// Calls `emit(point, value)` with a line of a filter at each point.
template <int Taps, class Emit>
DUSKNET_INLINE void evaluate_taps(const PointVector (&taps)[Taps], const Emit& emit) {
    emit(at_zero, taps[0]);
    emit(at_infinity, taps[Taps - 1]);
    DUSKNET_UNROLL
    for (int i = at_one; i < most_points; i += 2) {
        const PointVector even = dot(powers.at[i], taps, 0, 2);
        const PointVector odd = dot(powers.at[i], taps, 1, 2);
        emit(i, even + odd);
        emit(i + 1, even - odd);
    }
}

/// Calls `emit(index, value)` with each output of a line, from its sums at the points.
template <int Outputs, int Count, class Emit>
DUSKNET_INLINE void interpolate(const Vector (&sums)[Count], const Emit& emit) {
    constexpr auto& factors = sum_factors<Count>.at;
    DUSKNET_UNROLL
    for (int k = 0; k < Outputs; ++k) {
        Vector output = k == 0 ? factors[at_zero][0] * sums[at_zero] : -Vector{};
        if (k == Outputs - 1) output += sums[at_infinity];
        DUSKNET_UNROLL
        for (int i = at_one; i + 1 < Count; i += 2) {
            const Vector mirror = factors[i + 1][0] / factors[i][0] * sums[i + 1];
            output += factors[i][k] * (k % 2 == 0 ? sums[i] + mirror : sums[i] - mirror);
        }
        if constexpr (Count % 2 == 1) output += factors[Count - 1][k] * sums[Count - 1];  // the point with no mirror
        emit(k, output);
    }
}

}  // namespace dusknet::cpu::DUSKNET_ISA
