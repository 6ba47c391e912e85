#pragma once

#include <cstdint>

#include "backends/cpu/simd/vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// What the compiler's vector extensions cannot say, or say slowly. Each function exists for x86-64 and for NEON:
//
//   widen_to_words, widen_to_pairs   bytes in memory to lanes of 32 and of 16 bits
//   add_pairs, add_quads             adds to each 32-bit sum the products of its 2 or 4 numbers, with no saturation
//   narrow                           rounds four vectors of floats below 2^31, and clamps them to bytes
//
// PairLanes and QuadLanes are those products in the form that by_lane.h takes, which only NEON has.

namespace dusknet::cpu::DUSKNET_ISA {

using PairVector [[gnu::vector_size(sizeof(Vector))]] = int16_t;
using ByteVector [[gnu::vector_size(sizeof(Vector))]] = uint8_t;

struct PairLanes;
struct QuadLanes;

#if defined(__x86_64__)

#if defined(__AVX512F__)
#define DUSKNET_X86(name) _mm512_##name
using Native = __m512i;
#elif defined(__AVX2__)
#define DUSKNET_X86(name) _mm256_##name
using Native = __m256i;
#else
#define DUSKNET_X86(name) _mm_##name
using Native = __m128i;
#endif

DUSKNET_INLINE IntegerVector widen_to_words(const void* bytes) {
#if defined(__AVX512F__)
    return as<IntegerVector>(_mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128(static_cast<const __m128i*>(bytes))));
#elif defined(__AVX2__)
    return as<IntegerVector>(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
#else
    const Native all = _mm_loadu_si128(static_cast<const __m128i*>(bytes));
    return as<IntegerVector>(_mm_unpacklo_epi16(_mm_unpacklo_epi8(all, Native{}), Native{}));
#endif
}

template <bool Signed>
DUSKNET_INLINE PairVector widen_to_pairs(const void* bytes) {
#if defined(__AVX2__)
#if defined(__AVX512F__)
    const __m256i half = _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
#else
    const __m128i half = _mm_loadu_si128(static_cast<const __m128i*>(bytes));
#endif
    return as<PairVector>(Signed ? DUSKNET_X86(cvtepi8_epi16)(half) : DUSKNET_X86(cvtepu8_epi16)(half));
#else
    const Native half = _mm_loadu_si64(bytes);
    return Signed ? as<PairVector>(_mm_unpacklo_epi8(half, half)) >> 8
                  : as<PairVector>(_mm_unpacklo_epi8(half, Native{}));
#endif
}

// As intrinsics, g++ 12 would copy each sum to another register and back.
#if defined(__AVX512VNNI__)
#define DUSKNET_VNNI(name, sums, a, b) asm(name " %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b))
#elif defined(__AVXVNNI__)
#define DUSKNET_VNNI(name, sums, a, b) asm("%{vex%} " name " %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b))
#endif

DUSKNET_INLINE Vector add_pairs(Vector sums, Vector inputs, Vector weights) {
#if defined(DUSKNET_VNNI)
    DUSKNET_VNNI("vpdpwssd", sums, inputs, weights);
#elif defined(__AVX2__)
    asm("vpaddd %1, %0, %0" : "+v"(sums) : "v"(DUSKNET_X86(madd_epi16)(as<Native>(inputs), as<Native>(weights))));
#else
    asm("paddd %1, %0" : "+x"(sums) : "x"(_mm_madd_epi16(as<Native>(inputs), as<Native>(weights))));
#endif
    return sums;
}

#if defined(DUSKNET_VNNI)
#define DUSKNET_HAS_QUADS
/// What `add_quads` takes from each unsigned input before it multiplies.
constexpr int quad_input_shift = 0;

DUSKNET_INLINE Vector add_quads(Vector sums, Vector inputs, Vector weights) {
    DUSKNET_VNNI("vpdpbusd", sums, inputs, weights);
    return sums;
}
#endif

DUSKNET_INLINE Vector narrow(Vector a, Vector b, Vector c, Vector d) {
    const auto to_pairs = [](Vector low, Vector high) {
#if defined(__AVX512F__)
        return _mm512_packs_epi32(_mm512_maskz_cvtps_epi32(0xffff, low), _mm512_maskz_cvtps_epi32(0xffff, high));
#else
        return DUSKNET_X86(packs_epi32)(DUSKNET_X86(cvtps_epi32)(low), DUSKNET_X86(cvtps_epi32)(high));
#endif
    };
    // Packing works within 128 bits, and so leaves the words transposed.
    const auto words = as<Vector>(DUSKNET_X86(packus_epi16)(to_pairs(a, b), to_pairs(c, d)));
#if defined(__AVX512F__)
    return __builtin_shufflevector(words, words, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#elif defined(__AVX2__)
    return __builtin_shufflevector(words, words, 0, 4, 1, 5, 2, 6, 3, 7);
#else
    return words;
#endif
}

#elif defined(__aarch64__)

template <bool Signed>
DUSKNET_INLINE PairVector widen_to_pairs(const void* bytes) {
    const uint8x8_t half = vld1_u8(static_cast<const uint8_t*>(bytes));
    return Signed ? as<PairVector>(vmovl_s8(vreinterpret_s8_u8(half))) : as<PairVector>(vmovl_u8(half));
}

DUSKNET_INLINE IntegerVector widen_to_words(const void* bytes) {
    return as<IntegerVector>(vmovl_s16(vget_low_s16(as<int16x8_t>(widen_to_pairs<false>(bytes)))));
}

// As intrinsics, g++ 12 would copy each sum to another register and back.

struct PairLanes {
    static constexpr int parts = 2;

    DUSKNET_INLINE static Vector inputs(const Word* from) { return load(from); }

    /// The first number of each pair, and then the second of each.
    DUSKNET_INLINE static Vector weights(Vector stored) {
        return as<Vector>(
            vqtbl1q_u8(as<uint8x16_t>(stored), uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15}));
    }

    template <int Lane, int Part>
    DUSKNET_INLINE static Vector add(Vector sums, Vector inputs, Vector weights) {
        if (Part == 0) asm("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sums) : "w"(weights), "x"(inputs), "i"(2 * Lane));
        if (Part == 1) asm("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sums) : "w"(weights), "x"(inputs), "i"(2 * Lane + 1));
        return sums;
    }
};

/// Every word of `inputs` is the same, here and in `add_quads`.
DUSKNET_INLINE Vector add_pairs(Vector sums, Vector inputs, Vector weights) {
    const Vector apart = PairLanes::weights(weights);
    return PairLanes::add<0, 1>(PairLanes::add<0, 0>(sums, inputs, apart), inputs, apart);
}

#if defined(__ARM_FEATURE_DOTPROD)
#define DUSKNET_HAS_QUADS
constexpr int quad_input_shift = 128;  // both factors must be signed

struct QuadLanes {
    static constexpr int parts = 1;

    DUSKNET_INLINE static Vector shifted(Vector bytes) { return as<Vector>(as<ByteVector>(bytes) ^ quad_input_shift); }
    DUSKNET_INLINE static Vector inputs(const Word* from) { return shifted(load(from)); }
    DUSKNET_INLINE static Vector weights(Vector stored) { return stored; }

    template <int Lane, int Part>
    DUSKNET_INLINE static Vector add(Vector sums, Vector inputs, Vector weights) {
        asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums) : "w"(weights), "w"(inputs), "i"(Lane));
        return sums;
    }
};

DUSKNET_INLINE Vector add_quads(Vector sums, Vector inputs, Vector weights) {
    return QuadLanes::add<0, 0>(sums, QuadLanes::shifted(inputs), weights);
}
#endif

DUSKNET_INLINE Vector narrow(Vector a, Vector b, Vector c, Vector d) {
    const auto to_pairs = [](Vector low, Vector high) {
        return vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(low)), vcvtnq_s32_f32(high));
    };
    return as<Vector>(vqmovun_high_s16(vqmovun_s16(to_pairs(a, b)), to_pairs(c, d)));
}

#else
#error "the integer kernels need x86-64 or 64-bit ARM"
#endif

}  // namespace dusknet::cpu::DUSKNET_ISA
