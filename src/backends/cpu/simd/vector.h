#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__AVX512F__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "backends/cpu/microkernels.h"

// This folder is compiled once for each instruction set, into the namespace that DUSKNET_ISA names. Were two copies
// of an inline function to share a name, the linker could hand the AVX-512 one to everybody.
//
// Each table is one translation unit, so the kernels are headers. They are in an unnamed namespace, because g++ inlines
// a large lambda only if no other unit could call it.

#define DUSKNET_INLINE [[gnu::always_inline]] inline
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define DUSKNET_UNROLL _Pragma("GCC unroll 32")

namespace dusknet::cpu::DUSKNET_ISA {

#if defined(__AVX512F__)
constexpr int lanes = 16;
constexpr int registers = 32;
#elif defined(__AVX2__)
constexpr int lanes = 8;
constexpr int registers = 16;
#elif defined(__aarch64__)
constexpr int lanes = 4;
constexpr int registers = 32;
#else
constexpr int lanes = 4;
constexpr int registers = 16;
#endif

/// SSE2 serves only processors from before AVX2, so it gets fewer shapes of each kernel, and compiles sooner.
constexpr bool is_fallback = lanes == 4 && registers == 16;

using Vector [[gnu::vector_size(lanes * sizeof(float))]] = float;
using UnalignedVector [[gnu::vector_size(lanes * sizeof(float)), gnu::aligned(sizeof(float))]] = float;
using IntegerVector [[gnu::vector_size(lanes * sizeof(float))]] = int32_t;

/// The same bits as another type of vector.
template <class To, class From>
DUSKNET_INLINE To as(From value) {
    return __builtin_bit_cast(To, value);
}

DUSKNET_INLINE Vector broadcast(float value) { return value - Vector{}; }
DUSKNET_INLINE Vector load(const void* from) { return *static_cast<const UnalignedVector*>(from); }
DUSKNET_INLINE void store(void* to, Vector value) { *static_cast<UnalignedVector*>(to) = value; }

DUSKNET_INLINE const Word* words_at(const void* address) { return static_cast<const Word*>(address); }
DUSKNET_INLINE Word* words_at(void* address) { return static_cast<Word*>(address); }

/// What one lane of a Vector would hold.
DUSKNET_INLINE float load_lane(const Word* from) { return *reinterpret_cast<const float*>(from); }

/// Stops the compiler from loading a value again for each of its uses.
template <class AnyVector>
DUSKNET_INLINE void keep_in_register([[maybe_unused]] AnyVector& value) {
#if defined(__x86_64__)
    asm("" : "+v"(value));
#elif defined(__aarch64__)
    asm("" : "+w"(value));
#endif
}

/// Steps a pointer through an unrolled loop. Left to itself, the compiler works out every address ahead of the loop,
/// runs out of registers, and keeps them on the stack.
template <class Number>
DUSKNET_INLINE void advance(Number*& pointer, ptrdiff_t stride) {
    pointer += stride;
    asm("" : "+r"(pointer));
}

/// Stores the first `count` lanes, fewer than all.
DUSKNET_INLINE void store_part(void* address, Vector value, int count) {
    auto* to = static_cast<float*>(address);
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), value);
#else
    // AVX2's masked store takes dozens of cycles on AMD.
    using Quad [[gnu::vector_size(16), gnu::aligned(4)]] = float;
    Quad rest = {value[0], value[1], value[2], value[3]};
    if (lanes == 8 && count >= 4) {
        *reinterpret_cast<Quad*>(to) = rest;
        rest = Quad{value[lanes - 4], value[lanes - 3], value[lanes - 2], value[lanes - 1]};
        to += 4;
        count -= 4;
    }
    if (count > 0) to[0] = rest[0];
    if (count > 1) to[1] = rest[1];
    if (count > 2) to[2] = rest[2];
#endif
}

/// Stores as many lanes as there are `channels` left.
DUSKNET_INLINE void store_up_to(void* to, Vector value, int channels) {
    if (channels >= lanes) [[likely]] {
        store(to, value);
    } else {
        store_part(to, value, channels);
    }
}

/// Stores the first `count` lanes, of which there are at most `Most`, by the narrowest instruction that will do.
template <int Most>
DUSKNET_INLINE void store_first(void* to, Vector value, int count) {
    if (count == Most && (Most & (Most - 1)) == 0) {
        __builtin_memcpy(to, &value, Most * sizeof(float));
#if defined(__AVX512F__)
    } else if (const auto mask = static_cast<__mmask8>((1U << count) - 1); Most == 4) {
        _mm_mask_storeu_ps(to, mask, __builtin_shufflevector(value, value, 0, 1, 2, 3));
    } else if (Most == 8) {
        _mm256_mask_storeu_ps(to, mask, __builtin_shufflevector(value, value, 0, 1, 2, 3, 4, 5, 6, 7));
#endif
    } else {
        store_part(to, value, count);
    }
}

template <class Value>
DUSKNET_INLINE Value max(Value a, Value b) {
    return a > b ? a : b;
}

template <class Value>
DUSKNET_INLINE Value min(Value a, Value b) {
    return a < b ? a : b;
}

#if defined(__aarch64__)
// g++ would compare and select, because these instructions keep a NaN from either side.
template <>
DUSKNET_INLINE Vector max(Vector a, Vector b) {
    return vmaxq_f32(a, b);
}

template <>
DUSKNET_INLINE Vector min(Vector a, Vector b) {
    return vminq_f32(a, b);
}
#endif

/// Lane i of the result is lane `source(i)` of `a` and `b` side by side. `Source` is a lambda without captures.
template <class Source, int... Lane>
DUSKNET_INLINE Vector shuffled(Vector a, Vector b, Source /*source*/, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, Source{}(Lane)...);
}

template <class Source>
DUSKNET_INLINE Vector shuffled(Vector a, Vector b, Source source) {
    return shuffled(a, b, source, std::make_integer_sequence<int, lanes>());
}

/// In every lane.
template <int Distance = lanes / 2>
DUSKNET_INLINE Vector sum_of_lanes(Vector value) {
    value += shuffled(value, value, [](int lane) { return lane ^ Distance; });
    if constexpr (Distance > 1) return sum_of_lanes<Distance / 2>(value);
    return value;
}

/// `value` with the bits that `cleared` has set to those of `mark`.
DUSKNET_INLINE Vector marked(Vector value, int cleared, int mark) {
    return as<Vector>((as<IntegerVector>(value) & ~cleared) | mark);
}

/// Calls `body.operator()<value>()`, for a value known to lie in [Low, High].
template <int Low, int High, class Body>
DUSKNET_INLINE void with_constant(int value, const Body& body) {
    if constexpr (Low == High) {
        body.template operator()<Low>();
    } else if (constexpr int middle = (Low + High) / 2; value <= middle) {
        with_constant<Low, middle>(value, body);
    } else {
        with_constant<middle + 1, High>(value, body);
    }
}

/// Blocks of `Size` from `first` on, then of half that size, and so on.
template <int Size, class Body>
DUSKNET_INLINE void in_halving_blocks(int first, int total, const Body& body) {
    const int blocks = (total - first) / Size;
    if (blocks > 0) body.template operator()<Size>(first, blocks);
    if constexpr (Size > 1) in_halving_blocks<Size / 2>(first + blocks * Size, total, body);
}

/// Cuts `total` items into the fewest blocks of at most `Most`, as evenly as possible, and calls
/// `body.operator()<size>(first item, blocks)` for each of the one or two sizes that this gives. The fallback
/// halves the size instead.
template <int Most, class Body>
DUSKNET_INLINE void in_even_blocks(int total, const Body& body) {
    if constexpr (is_fallback) {
        in_halving_blocks<Most>(0, total, body);
    } else {
        const auto count = static_cast<unsigned>(total + Most - 1) / Most;
        int size = static_cast<int>((total + count - 1) / count);
        int blocks = total - static_cast<int>(count) * (size - 1);
        for (int first = 0; first < total; first += blocks * size, blocks = static_cast<int>(count) - blocks, --size) {
            with_constant<1, Most>(size, [&]<int Size>() { body.template operator()<Size>(first, blocks); });
        }
    }
}

}  // namespace dusknet::cpu::DUSKNET_ISA
