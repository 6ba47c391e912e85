#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/dusknet/geometry.h"
#include "core/tensor.h"
#include "image/rectangle.h"

namespace dusknet {

/// Where the pixels along one axis of an image lie among those of the prototypes.
struct MaskAxis {
    double first = 0;  // of pixel 0
    double step = 1;

    double at(int pixel) const { return first + step * pixel; }
};

/// How masks are made for one image.
struct Prototypes {
    ConstView tensor;
    Size image;
    MaskAxis columns;
    MaskAxis rows;

    /// The pixels of `box` at which the weighted sum of the prototypes, interpolated bilinearly, is above 0. It solves
    /// for the points at which each column crosses 0, so it never visits the pixels themselves.
    Mask mask(std::span<const float> coefficients, Rectangle box) const;
};

/// The smallest rectangle that holds the mask.
Rectangle bounds_of(const Mask& mask);

/// The pixels of `region`, which must hold the mask, row by row: 1 inside and 0 outside.
std::vector<uint8_t> pixels_within(const Mask& mask, Rectangle region);

/// The mask of a part of an image, whose top left corner is at `left` and `top`, as a mask of that image.
Mask placed(const Mask& mask, int left, int top, Size image);

/// The pixels that are in either of two masks of one image.
Mask united(const Mask& a, const Mask& b);

}  // namespace dusknet
