#pragma once

#include <cmath>
#include <numbers>

#include "core/oriented_box.h"
#include "heads/kind.h"

// Decodes keypoints and angles, for detection and for the export. Results are in fractions of the network's input.

namespace dusknet::heads {

template <class Value>
Vector2<Value> keypoint_of(const KeypointBranch& branch, const Vector2<Value>& raw, const Prior<Value>& prior) {
    return {as_fraction(raw.x * branch.scale + branch.offset + prior.column, prior.grid.width),
            as_fraction(raw.y * branch.scale + branch.offset + prior.row, prior.grid.height)};
}

/// Turns `box`, as the head's decoder gives it, clockwise about its cell's origin. It works in cells, which are square.
template <class Math, class Value>
BasicOrientedBox<Value> turned(const BasicBox<Value>& box, const AngleBranch& branch, const Value& raw,
                               const Prior<Value>& prior) {
    using std::cos;
    using std::sin;
    const Value angle = branch.is_logit ? (Math::logistic(raw) - 0.25F) * std::numbers::pi_v<float> : raw;
    const Value cosine = cos(angle);
    const Value sine = sin(angle);
    const Size grid = prior.grid;
    const auto in_fractions = [&](const Value& x, const Value& y) {
        return Vector2<Value>{as_fraction(x, grid.width), as_fraction(y, grid.height)};
    };
    const Vector2<Value> origin{prior.column + branch.origin, prior.row + branch.origin};
    const Value x = box.x * static_cast<float>(grid.width) - origin.x;
    const Value y = box.y * static_cast<float>(grid.height) - origin.y;
    const Value width = box.width * static_cast<float>(grid.width);
    const Value height = box.height * static_cast<float>(grid.height);
    return {in_fractions(origin.x + x * cosine - y * sine, origin.y + x * sine + y * cosine),
            in_fractions(width * cosine, width * sine), in_fractions(height * sine * -1.0F, height * cosine)};
}

}  // namespace dusknet::heads
