#pragma once

#include <cstdint>

#include "core/random.h"

namespace dusknet {

/// Which values of one image a Dropout keeps. Each is decided by a hash of its place, so any backend, at any vector
/// width, finds the same ones again on the way back.
struct DropoutMask {
    uint32_t key;
    uint32_t threshold;
    float scale;  // of the values that are kept

    DropoutMask(float share, uint64_t seed, int mask, int image)
        : key(static_cast<uint32_t>(Random(Random(seed).bits() + (uint64_t{1} << 32) * mask + image).bits())),
          threshold(static_cast<uint32_t>(share * 0x1p24F)),
          scale(share < 1 ? 1 / (1 - share) : 0) {}

    /// `place` counts the values in NHWC order. It is a uint32_t, or a vector of them.
    template <class Bits>
    [[gnu::always_inline]] auto keeps(Bits place) const {
        Bits bits = place * 0x9E3779B9U + key;
        bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
        bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
        return bits >> 8 >= threshold;
    }
};

}  // namespace dusknet
