#pragma once

#include <algorithm>
#include <cmath>

#include "core/host_device.h"

namespace dusknet {

/// They set the grid of 256 values that a tensor of bytes can hold: scale * (byte - zero_point).
struct QuantParams {
    static constexpr float highest_byte = 255;

    float scale = 1;
    int zero_point = 0;

    /// The signed steps from zero to the grid's nearest value, with ties going to the even one.
    HOST_DEVICE float steps_to(float value) const {
        const auto below = static_cast<float>(zero_point);
        return std::min(std::max(std::rint(value / scale), -below), highest_byte - below);
    }
    HOST_DEVICE float nearest(float value) const { return steps_to(value) * scale; }

    bool operator==(const QuantParams&) const = default;
};

}  // namespace dusknet
