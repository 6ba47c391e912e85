#pragma once

#include <vector>

#include "image/image.h"
#include "image/rectangle.h"

namespace dusknet {

/// Covers an image with tiles, row by row, that overlap by at least a fifth. They are evenly spread and all of one
/// size, which is less than `tile` only where the image is.
std::vector<Rectangle> tiles_of(Size image, Size tile);

/// A copy of `region`, which lies inside the image.
Image cropped(const Image& image, Rectangle region);

}  // namespace dusknet
