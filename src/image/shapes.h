#pragma once

#include <span>

#include "api/dusknet/geometry.h"
#include "image/colour.h"
#include "image/image.h"

// Draws the shapes of objects on a colour image. Lines are antialiased, and may reach outside.

namespace dusknet {

/// A translucent tint.
void paint_mask(Image& image, const Mask& mask, Colour colour);

void paint_outline(Image& image, std::span<const Point> corners, float thickness, Colour colour);

/// A dot for each that is likely to be visible. If there are 17, COCO's skeleton joins them.
void paint_keypoints(Image& image, std::span<const Keypoint> keypoints, float thickness, Colour colour);

}  // namespace dusknet
