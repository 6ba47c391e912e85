#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dataset/augmentation.h"
#include "image/recolour.h"

namespace dusknet {

/// What is cut from the two ends of one axis, as fractions of the image. A negative margin pads.
struct Margins {
    float before = 0;
    float after = 0;
};

/// One image of a sample, and how it is varied.
struct Ingredient {
    size_t image = 0;
    Margins horizontal;
    Margins vertical;
    bool mirrored = false;
    ColourShift colour;
    bool cornered = false;  // in a mosaic: its margins all move to the sides that face the cut
};

/// All the random choices for one sample. Making them needs no file and no size, so a sample's files can be prefetched.
struct SampleRecipe {
    enum class Kind {
        single,
        mixup,  // the mean of two
        mosaic  // four, in reading order
    };
    enum class Blur { none, background, whole };

    Kind kind = Kind::single;
    std::vector<Ingredient> ingredients;
    float cut_x = 0;  // where a mosaic's quadrants meet, as fractions of the input
    float cut_y = 0;
    Blur blur = Blur::none;
    bool noisy = false;
    uint64_t seed = 0;  // for the decoys and the noise
};

/// Samples 0 to `images` - 1 are the first epoch, and so on. In each epoch, every image is the first ingredient once.
SampleRecipe choose_recipe(const Augmentation& augmentation, size_t images, uint64_t seed, int64_t number);

}  // namespace dusknet
