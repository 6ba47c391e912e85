#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "error.h"

// What some models say of an object's shape, besides its box.

namespace dusknet {
inline namespace api {

/// In pixels from the image's top left corner. It may lie outside the image.
struct Point {
    float x = 0;
    float y = 0;
};

/// Likewise. The score says how likely it is to be visible, and is 1 if the model does not tell.
struct Keypoint {
    float x = 0;
    float y = 0;
    float score = 0;
};

/// The pixels of an image that belong to an object, as COCO's run lengths.
struct DUSKNET_API Mask {
    int width = 0;  // of the image
    int height = 0;
    std::vector<std::uint32_t> runs;  // down each column in turn: so many pixels outside, so many inside, and so on

    /// Row by row: 1 inside the object, and 0 outside.
    std::vector<std::uint8_t> pixels() const;

    /// The runs as the "counts" of COCO's compressed form.
    std::string coco_counts() const;
};

}  // namespace api
}  // namespace dusknet
