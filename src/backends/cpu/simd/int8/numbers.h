#pragma once

#include "backends/cpu/simd/block.h"
#include "backends/cpu/simd/int8/instructions.h"

namespace dusknet::cpu::DUSKNET_ISA {

constexpr bool integers = true;
constexpr bool rounds_operands = false;

constexpr int element_bytes = 1;
constexpr int words_for(int channels) { return (channels + 3) / 4; }

constexpr int point_channels_per_word = 2;

using PointNumber = int16_t;
using PointVector = PairVector;
constexpr int most_points = max_integer_winograd_points;
constexpr int fewest_taps = integer_winograd_taps;
constexpr int most_taps = integer_winograd_taps;
/// An input at a point times a weight there is at most 18 * 255 times 49 * 127, and 64 of those fit in 31 bits.
constexpr int longest_point_product = 64 / point_channels_per_word;

DUSKNET_INLINE Vector load_as_floats(const void* from) { return __builtin_convertvector(widen_to_words(from), Vector); }

/// Reads tensors of bytes, as steps from their zero point.
struct Reader {
    ByteVector zeros;
    const std::byte* outside = reinterpret_cast<const std::byte*>(&zeros);
    Vector zero_floats;
    PairVector zero_pairs;

    DUSKNET_INLINE explicit Reader(int zero_point)
        : zeros(ByteVector{} + static_cast<uint8_t>(zero_point)),
          zero_floats(broadcast(static_cast<float>(zero_point))),
          zero_pairs(PairVector{} + static_cast<int16_t>(zero_point)) {}

    DUSKNET_INLINE Vector floats(const std::byte* from) const { return load_as_floats(from) - zero_floats; }
    DUSKNET_INLINE PointVector for_points(const std::byte* from) const {
        return widen_to_pairs<false>(from) - zero_pairs;
    }
};

/// Raw weights are bytes, so they take half the words of the pairs that they become.
DUSKNET_INLINE PointVector load_raw_weights(const Word* weights, ptrdiff_t index) {
    return widen_to_pairs<true>(reinterpret_cast<const int8_t*>(weights) + index * point_channels_per_word);
}

#if defined(DUSKNET_HAS_QUADS)
constexpr DirectInput direct_input{.channels_per_word = 4, .shift = quad_input_shift};
using DirectLanes = QuadLanes;
DUSKNET_INLINE Vector add_direct_products(Vector sums, Vector inputs, Vector weights) {
    return add_quads(sums, inputs, weights);
}
#else
// Bytes can only be multiplied into 16 bits here, where two products may saturate.
constexpr DirectInput direct_input{.channels_per_word = 2};
using DirectLanes = PairLanes;
DUSKNET_INLINE Vector add_direct_products(Vector sums, Vector inputs, Vector weights) {
    return add_pairs(sums, inputs, weights);
}
#endif

using PointLanes = PairLanes;
DUSKNET_INLINE Vector add_point_products(Vector sums, Vector inputs, Vector weights) {
    return add_pairs(sums, inputs, weights);
}

DUSKNET_INLINE Vector larger_sums(Vector a, Vector b) {
    return as<Vector>(max(as<IntegerVector>(a), as<IntegerVector>(b)));
}
DUSKNET_INLINE Vector sums_as_floats(Vector sums) { return __builtin_convertvector(as<IntegerVector>(sums), Vector); }

DUSKNET_INLINE Vector lowest_elements() { return Vector{}; }
DUSKNET_INLINE Vector larger_elements(Vector a, Vector b) {
    return as<Vector>(max(as<ByteVector>(a), as<ByteVector>(b)));
}

}  // namespace dusknet::cpu::DUSKNET_ISA
