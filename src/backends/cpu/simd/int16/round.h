#pragma once

#include "backends/cpu/simd/int16/multiply.h"

// From floats to the 16-bit operands of a product. Each row of inputs and each filter is scaled to a fixed Euclidean
// norm. By Cauchy-Schwarz no sum is larger than the product of the two norms, which fits in 31 bits.

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

inline constexpr float input_norm = 32660;
inline constexpr float weight_norm = 65400;

// Rounding adds at most half the root of the depth to a norm, and the errors of the floats add less than 40.
inline constexpr double norm_slack = 64 + 40;
static_assert(deepest_int16_product <= 128 * 128);
static_assert(input_norm + norm_slack <= INT16_MAX);
static_assert((input_norm + norm_slack) * (weight_norm + norm_slack) <= INT32_MAX);

/// Outweighs all the squares that are too small for a float, and gives a row of zeros a scale.
inline constexpr float least_squares = 0x1p-90F;

/// The rows that are rounded side by side.
inline constexpr int quad = RoundInputsJob::quad;

DUSKNET_INLINE IntegerVector nearest_integers(Vector values) {
#if defined(__AVX512F__)
    return as<IntegerVector>(_mm512_maskz_cvtps_epi32(0xffff, values));
#else
    return as<IntegerVector>(_mm256_cvtps_epi32(values));
#endif
}

DUSKNET_INLINE Vector square_roots(Vector values) {
#if defined(__AVX512F__)
    return _mm512_maskz_sqrt_ps(0xffff, values);
#else
    return _mm256_sqrt_ps(values);
#endif
}

/// The numbers of `low` and then those of `high`, times `factor` and rounded to 16 bits.
DUSKNET_INLINE Vector rounded_pairs(Vector low, Vector high, Vector factor) {
#if defined(__AVX512F__)
    constexpr float rounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
    constexpr PairVector low_halves{0,  2,  4,  6,  8,  10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
                                    32, 34, 36, 38, 40, 42, 44, 46, 48, 50, 52, 54, 56, 58, 60, 62};
    return as<Vector>(_mm512_permutex2var_epi16(as<Native>(low * factor + rounder), as<Native>(low_halves),
                                                as<Native>(high * factor + rounder)));
#else
    // Packing works within 128 bits, and so takes four numbers from each in turn.
    const Native mixed = _mm256_packs_epi32(_mm256_cvtps_epi32(low * factor), _mm256_cvtps_epi32(high * factor));
    return as<Vector>(_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0)));
#endif
}

/// The sum of the lanes of each vector.
DUSKNET_INLINE __m128 sums_of_lanes(const Vector (&rows)[quad]) {
    const auto fold = []<int Width>(Vector a, Vector b) __attribute__((always_inline)) {
        // Within each 128 bits, runs of `Width` lanes come from `a` and `b` in turn.
        constexpr auto first = [](int lane) {
            return lane / 4 * 4 + lane / Width % 2 * lanes + (Width == 1 ? lane % 4 / 2 : lane % 2);
        };
        return shuffled(a, b, first) + shuffled(a, b, [](int lane) { return decltype(first){}(lane) + 2; });
    };
    Vector sums = fold.operator()<2>(fold.operator()<1>(rows[0], rows[1]), fold.operator()<1>(rows[2], rows[3]));
    if constexpr (lanes == 16) sums += shuffled(sums, sums, [](int lane) { return lane ^ (lanes / 2); });
    return __builtin_shufflevector(sums, sums, 0, 1, 2, 3) + __builtin_shufflevector(sums, sums, 4, 5, 6, 7);
}

/// Four rows of a job.
struct RowQuad {
    const float* rows[quad];
    const int32_t* offsets;
    IntegerVector last_lanes;  // all ones where the last vector of a row belongs to it

    DUSKNET_INLINE RowQuad(const RoundInputsJob& job, const int32_t* row_offsets, IntegerVector kept)
        : offsets(job.vector_offsets), last_lanes(kept) {
        DUSKNET_UNROLL
        for (int row = 0; row < quad; ++row) rows[row] = job.input + row_offsets[row];
    }

    template <bool IsLast>
    DUSKNET_INLINE Vector at(int row, ptrdiff_t vector) const {
        const Vector values = load(rows[row] + offsets[vector]);
        return IsLast ? as<Vector>(as<IntegerVector>(values) & last_lanes) : values;
    }

    DUSKNET_INLINE __m128 norms(int vectors) const {
        Vector squares[quad];
        DUSKNET_UNROLL
        for (int row = 0; row < quad; ++row) squares[row] = at<true>(row, vectors - 1) * at<true>(row, vectors - 1);
        for (int vector = 0; vector < vectors - 1; ++vector) {
            DUSKNET_UNROLL
            for (int row = 0; row < quad; ++row) {
                Vector values = at<false>(row, vector);
                keep_in_register(values);
                squares[row] += values * values;
            }
        }
        return _mm_sqrt_ps(sums_of_lanes(squares) + least_squares);
    }

    DUSKNET_INLINE void round(int vectors, const float* factors, Word* output, ptrdiff_t row_stride,
                              ptrdiff_t vector_stride) const {
        Vector factor[quad];
        DUSKNET_UNROLL
        for (int row = 0; row < quad; ++row) factor[row] = broadcast(factors[row]);
        const auto write = [&](const auto& low, const auto& high) __attribute__((always_inline)) {
            Word* to = output;
            DUSKNET_UNROLL
            for (int row = 0; row < quad; ++row, advance(to, row_stride))
                store(to, rounded_pairs(low(row), high(row), factor[row]));
        };
        int vector = 0;
        const auto first = [&](int row) { return at<false>(row, vector); };
        const auto last = [&](int row) { return at<true>(row, vectors - 1); };
        for (; vector + 2 < vectors; vector += 2, output += vector_stride)
            write(first, [&](int row) { return at<false>(row, vector + 1); });
        if (vectors % 2 == 0) return write(first, last);
        write(last, [](int) { return Vector{}; });
    }
};

/// `Vectors` is 0 for rows of any length. Short ones would spend as long on their loops as on their numbers.
template <int Vectors>
void round_rows(const RoundInputsJob job) {
    const int vectors = Vectors > 0 ? Vectors : divide_up(job.depth, lanes);
    IntegerVector lane_numbers{};
    DUSKNET_UNROLL
    for (int lane = 0; lane < lanes; ++lane) lane_numbers[lane] = lane;
    const IntegerVector last_lanes = lane_numbers < job.depth - (vectors - 1) * lanes;

    // The last quad is filled up with the last row.
    const int whole_rows = job.rows / quad * quad;
    int32_t last_offsets[quad];
    for (int row = 0; row < quad; ++row) last_offsets[row] = job.row_offsets[min(whole_rows + row, job.rows - 1)];
    const auto quad_at = [&](int first) __attribute__((always_inline)) {
        return RowQuad(job, first < whole_rows ? job.row_offsets + first : last_offsets, last_lanes);
    };

    // The norms of several quads come first, so that no rounding waits for a root and a division.
    constexpr int group = 4 * quad;
    for (int begin = 0; begin < job.rows; begin += group) {
        const int end = min(begin + group, job.rows);
        float factors[group];
        for (int first = begin; first < end; first += quad) {
            const __m128 norms = quad_at(first).norms(vectors);
            _mm_storeu_ps(factors + first - begin, input_norm / norms);
            _mm_storeu_ps(job.scales + first, norms * (1 / input_norm));
        }
        for (int first = begin; first < end; first += quad) {
            quad_at(first).round(vectors, factors + first - begin, job.output + first * job.row_stride, job.row_stride,
                                 job.vector_stride);
        }
    }
}

inline void round_inputs(const RoundInputsJob& job) {
    const int vectors = divide_up(job.depth, lanes);
    (vectors == 2 ? round_rows<2> : vectors == 4 ? round_rows<4> : round_rows<0>)(job);
}

inline void round_weights(const RoundWeightsJob& job) {
    for (int lane = 0; lane < job.width; lane += lanes) {
        const auto line = [&](ptrdiff_t index) {
            return index < job.depth ? load(job.weights + index * job.width + lane) : Vector{};
        };
        Vector squares = broadcast(least_squares);
        Vector largest{};
        for (int index = 0; index < job.depth; ++index) {
            const Vector weights = line(index);
            squares += weights * weights;
            largest = max(largest, max(weights, -weights));
        }
        const Vector scales = max(largest / INT16_MAX, square_roots(squares) / weight_norm);
        const Vector factors = 1 / scales;
        Word* output = job.output + lane;
        store(output, scales);
        for (int index = 0; index < job.depth; index += 2) {
            const IntegerVector low = nearest_integers(line(index) * factors);
            const IntegerVector high = nearest_integers(line(index + 1) * factors);
            store(output += job.width, as<Vector>((low & 0xffff) | high << 16));
        }
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
