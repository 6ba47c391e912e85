#pragma once

#include "core/preprocessing.h"
#include "core/tensor.h"
#include "image/image.h"
#include "image/recolour.h"
#include "image/rectangle.h"

namespace dusknet {

/// Where an image goes on a canvas, in the canvas's pixels.
struct Framing {
    Rectangle frame;   // the whole image is stretched over this, which may overhang the canvas
    Rectangle window;  // the part of the canvas to fill; padding where the frame does not reach
    bool mirrored = false;

    Rectangle shown() const { return frame.within(window); }
};

/// Resamples only the pixels that show. `canvas` is interleaved and dense, and has the image's channels. It gets
/// RGB from 0 to 1, and so only the padding level and the pixel centres of `preprocessing` count.
void place(const Image& image, const Framing& framing, ColourShift shift, const Preprocessing& preprocessing,
           View canvas);

}  // namespace dusknet
