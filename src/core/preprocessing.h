#pragma once

#include <array>
#include <string_view>

#include "core/shape.h"

namespace dusknet {

/// How an image is brought to a network's size.
enum class Fit {
    stretch,
    letterbox,   // all of the image, in proportion, with padding
    centre_crop  // the middle of the image, in proportion
};

/// Of a letterbox.
enum class Align { centre, top_left };

/// Whose resize a network was trained with. Each has its own way to round the fitted size, too.
enum class Interpolation {
    darknet,  // bilinear, with aligned corners
    opencv,   // bilinear, with pixel centres at a half, to whole levels
    pillow    // the same, but antialiased
};

// As a cfg spells them.
constexpr std::array<std::string_view, 3> fit_names{"stretch", "letterbox", "centre_crop"};
constexpr std::array<std::string_view, 2> align_names{"centre", "top_left"};
constexpr std::array<std::string_view, 3> interpolation_names{"darknet", "opencv", "pillow"};

/// From an image's levels, which run from 0 to 255, to a network's values. The arrays are in the network's order.
struct Normalization {
    bool blue_first = false;
    std::array<float, 3> mean{0, 0, 0};
    std::array<float, 3> deviation{255, 255, 255};

    /// Red (0), green (1) or blue (2).
    constexpr int colour_of(int channel) const { return blue_first ? 2 - channel : channel; }
    constexpr float value_of(float level, int channel) const {
        return (level - mean[channel]) * (1 / deviation[channel]);
    }
    bool operator==(const Normalization&) const = default;
};

/// How an image becomes a network's input, as `[net]` says. The defaults are Darknet's.
struct Preprocessing {
    Fit fit = Fit::stretch;
    Align align = Align::centre;
    Interpolation interpolation = Interpolation::darknet;
    float padding_level = 127.5F;
    Normalization normalization;

    /// Unless it is 0, a letterboxed image may get the smallest input of such multiples that holds it.
    int size_multiple = 0;

    /// For such an input: the size to which images are still fitted. Otherwise empty.
    Size full_size;

    bool operator==(const Preprocessing&) const = default;
};

}  // namespace dusknet
