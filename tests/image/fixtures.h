#pragma once

#include <string>
#include <vector>

#include "core/random.h"
#include "image/image.h"

namespace dusknet::testing {

inline Image noise_image(Size size, int channels, uint64_t seed = 0) {
    Image image(size, channels);
    Random random(seed);
    for (size_t i = 0; i < image.bytes().size(); ++i) image.pixel(0, 0)[i] = random.between(0, 255);
    return image;
}

inline Image flat_image(Size size, const std::vector<uint8_t>& colour) {
    Image image(size, static_cast<int>(colour.size()));
    for (size_t i = 0; i < image.bytes().size(); ++i) image.pixel(0, 0)[i] = colour[i % colour.size()];
    return image;
}

/// The bytes of a PGM or PPM file.
inline std::string pnm_of(const Image& image) {
    const std::string header = (image.channels() == 1 ? "P5 " : "P6 ") + std::to_string(image.size().width) + " " +
                               std::to_string(image.size().height) + " 255\n";
    return header + std::string(image.bytes().begin(), image.bytes().end());
}

}  // namespace dusknet::testing
