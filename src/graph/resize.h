#pragma once

#include <algorithm>
#include <cmath>

#include "core/host_device.h"
#include "core/shape.h"

namespace dusknet {

/// The inputs that one output of a resize reads along an axis: `fraction` of the second, and the rest of the first.
struct ResizeTaps {
    int first = 0;
    int second = 0;
    float fraction = 0;
};

/// Samples each channel at another size, as ONNX's operator of this name does.
struct Resize {
    enum class Mode { nearest, bilinear };
    enum class Coordinates { half_pixel, pytorch_half_pixel, align_corners, asymmetric };
    enum class Rounding { round_prefer_floor, round_prefer_ceil, floor, ceil };

    // What a cfg and ONNX both call the last two.
    static constexpr const char* coordinates_names[] = {"half_pixel", "pytorch_half_pixel", "align_corners",
                                                        "asymmetric"};
    static constexpr const char* rounding_names[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};

    Size size;
    Mode mode = Mode::nearest;
    Coordinates coordinates = Coordinates::half_pixel;
    Rounding rounding = Rounding::round_prefer_floor;
    /// The scales in the coordinates, or 0 for the ratio of the sizes.
    float scale_y = 0;
    float scale_x = 0;

    HOST_DEVICE ResizeTaps row(int y, Size input) const { return taps(y, input.height, size.height, scale_y); }
    HOST_DEVICE ResizeTaps column(int x, Size input) const { return taps(x, input.width, size.width, scale_x); }

    /// In floats, like other runtimes, so that a position near a tie falls on the same side as in those.
    HOST_DEVICE float position(float output, float inputs, float outputs, float scale) const {
        if (scale == 0) scale = outputs / inputs;
        if (coordinates == Coordinates::asymmetric) return output / scale;
        if (coordinates != Coordinates::half_pixel && outputs == 1) return 0;
        if (coordinates == Coordinates::align_corners) return output * (inputs - 1) / (outputs - 1);
        return (output + 0.5F) / scale - 0.5F;
    }

    HOST_DEVICE ResizeTaps taps(int output, int inputs, int outputs, float scale) const {
        const auto extent = static_cast<float>(inputs);
        const float unclamped = position(static_cast<float>(output), extent, static_cast<float>(outputs), scale);
        const float at = std::min(std::max(unclamped, 0.0F), extent - 1);
        const int below = static_cast<int>(at);
        const float fraction = at - static_cast<float>(below);
        if (fraction == 0) return {below, below};
        if (mode == Mode::bilinear) return {below, below + 1, fraction};
        const bool rounds_up = rounding == Rounding::ceil ||
                               (rounding == Rounding::round_prefer_ceil && fraction >= 0.5F) ||
                               (rounding == Rounding::round_prefer_floor && fraction > 0.5F);
        const int nearest = rounds_up ? below + 1 : below;
        return {nearest, nearest};
    }
};

}  // namespace dusknet
