#include "image/codecs/depth.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace dusknet {
namespace {

struct SampleRange {
    int largest = 0;
    bool is_scaled_up = false;  // from 8 bits, by 257

    explicit SampleRange(std::span<const uint16_t> samples) {
        size_t saturated = 0;
        int unequal_bytes = 0;
        for (const uint16_t stored : samples) {
            const int sample = stored == UINT16_MAX ? 0 : stored;
            saturated += stored == UINT16_MAX ? 1 : 0;
            largest = std::max(largest, sample);
            unequal_bytes |= (sample ^ sample >> 8) & 0xFF;
        }
        // A few are a sensor's stuck pixels, which would turn the rest black.
        if (saturated > samples.size() / 1000) largest = UINT16_MAX;
        is_scaled_up = unequal_bytes == 0;
    }
};

}  // namespace

int white_of(std::span<const uint16_t> samples, int stated) {
    const SampleRange range(samples);
    if (stated > 0 && stated < UINT16_MAX && range.largest <= stated) return stated;
    if (range.is_scaled_up) return UINT16_MAX;
    int white = UINT8_MAX;
    while (white < range.largest) white = white << 2 | 3;
    return white;
}

int white_of_significant_bits(std::span<const uint16_t> samples, int bits) {
    const SampleRange range(samples);
    const int white = (1 << bits) - 1;
    return range.is_scaled_up || range.largest > white ? UINT16_MAX : white;
}

Image to_8_bits(std::span<const uint16_t> samples, Size size, int channels, int white) {
    // Taking the top bits undoes both ways to widen a byte: shifting it and scaling it.
    const bool takes_top_bits = white > UINT8_MAX && std::has_single_bit(white + 1U);
    std::vector<uint8_t> levels(white + 1);
    for (int sample = 0; sample <= white; ++sample) {
        levels[sample] = takes_top_bits ? sample * 256 / (white + 1) : (sample * 255 + white / 2) / white;
    }
    Image image(size, channels);
    std::ranges::transform(samples, image.pixel(0, 0), [&](int sample) { return levels[std::min(sample, white)]; });
    return image;
}

}  // namespace dusknet
