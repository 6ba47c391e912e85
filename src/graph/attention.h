#pragma once

#include "core/arithmetic.h"
#include "core/shape.h"

namespace dusknet {

/// softmax(scale * queries . keys) times the values, among the pixels of an image.
///
/// For each head, the input has `key_size` channels of queries, as many of keys, and `value_size` of values. The output
/// has the heads' values. The pixels, row by row, are cut into `areas` equal runs that attend within themselves.
struct Attention {
    int heads = 1;
    int key_size = 1;
    int value_size = 1;
    int areas = 1;
    float scale = 1;

    // Where a head's parts start among the input's channels.
    constexpr int queries(int head) const { return head * (2 * key_size + value_size); }
    constexpr int keys(int head) const { return queries(head) + key_size; }
    constexpr int values(int head) const { return keys(head) + key_size; }

    constexpr int area_pixels(Shape shape) const { return static_cast<int>(shape.pixels() / areas); }

    /// The pixels that `pixel` attends to.
    constexpr Range area_around(int pixel, Shape shape) const {
        const int first = pixel - pixel % area_pixels(shape);
        return {first, first + area_pixels(shape)};
    }
};

}  // namespace dusknet
