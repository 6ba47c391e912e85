#pragma once

#include "core/arithmetic.h"
#include "core/box.h"
#include "core/preprocessing.h"

// Where an image lies in a network's input, and the way back from there.

namespace dusknet {

/// The size to which an image is scaled before it is placed on the input.
Size fitted_size(Size image, Size input, const Preprocessing& preprocessing);

/// The smallest input of whole `size_multiple`s that holds an image which is fitted to `full`, and at most that.
Size smallest_input(Size image, Size full, const Preprocessing& preprocessing);

/// Where an image lies along one axis of the input.
struct AxisPlacement {
    Range frame;  // all of the scaled image, which may reach outside
    Range shown;  // the positions that are not padding
};

struct ImagePlacement {
    AxisPlacement columns;
    AxisPlacement rows;
};

ImagePlacement placement_of(Size image, Size input, const Preprocessing& preprocessing);

/// From fractions of the input to fractions of the image.
struct ImageMapping {
    float centre_x = 0.5F;  // of the image, in the input
    float centre_y = 0.5F;
    float scale_x = 1;
    float scale_y = 1;

    float x(float in_input) const { return (in_input - centre_x) * scale_x + 0.5F; }
    float y(float in_input) const { return (in_input - centre_y) * scale_y + 0.5F; }
    Box operator()(const Box& box) const { return {x(box.x), y(box.y), box.width * scale_x, box.height * scale_y}; }
};

ImageMapping mapping_to_image(Size image, Size input, const Preprocessing& preprocessing);

}  // namespace dusknet
