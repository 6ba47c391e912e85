#pragma once

#include "core/arithmetic.h"
#include "image/image.h"

// An EXIF orientation goes from 1, which is as stored, to 8.

namespace dusknet {

/// `image` as it should be seen.
Image upright(Image image, int orientation);
Size upright(Size size, int orientation);

/// The same a part at a time: `strip` starts with those `rows` of the stored image, which go to their place in `whole`.
void paste_upright(const Image& strip, Range rows, int orientation, Image& whole);

}  // namespace dusknet
