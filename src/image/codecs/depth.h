#pragma once

// Samples of more or fewer than 8 bits.

#include <cstdint>
#include <span>

#include "image/image.h"

namespace dusknet {

/// The value that is white in 16-bit samples. Cameras store 10, 12 or 14 bits in them, and often do not say so.
///
/// It is `stated` if that is below 65535 and no sample is larger. Otherwise it is the largest value of 8, 10, 12, 14 or
/// 16 bits, whichever is the first to hold the samples. Bytes that were multiplied by 257 count as 16 bits.
int white_of(std::span<const uint16_t> samples, int stated = UINT16_MAX);

/// The same for a PNG whose sBIT chunk gives `bits`. The standard has the samples scaled up, but not every writer does.
int white_of_significant_bits(std::span<const uint16_t> samples, int bits);

/// An image of 8 bits. Samples above `white` are white too.
Image to_8_bits(std::span<const uint16_t> samples, Size size, int channels, int white);

}  // namespace dusknet
