#pragma once

#include <array>
#include <cmath>

#include "core/box.h"

namespace dusknet {

template <class Value>
struct Vector2 {
    Value x{};
    Value y{};
};

/// A centre and two sides. Unlike a size and an angle, these stay true when the axes are scaled differently.
template <class Value>
struct BasicOrientedBox {
    Vector2<Value> centre;
    Vector2<Value> across;  // from its left side to its right, if it is not turned
    Vector2<Value> down;

    /// Clockwise, from the one that is at the top left if the box is not turned.
    std::array<Vector2<Value>, 4> corners() const {
        const auto corner = [&](float x, float y) {
            return Vector2<Value>{centre.x + across.x * x + down.x * y, centre.y + across.y * x + down.y * y};
        };
        return {corner(-0.5F, -0.5F), corner(0.5F, -0.5F), corner(0.5F, 0.5F), corner(-0.5F, 0.5F)};
    }

    /// The upright box round the corners.
    BasicBox<Value> bounds() const {
        using std::abs;
        return {centre.x, centre.y, abs(across.x) + abs(down.x), abs(across.y) + abs(down.y)};
    }
};

using OrientedBox = BasicOrientedBox<float>;

}  // namespace dusknet
