#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cuda/kernels/half.h"
#include "core/shape.h"

namespace dusknet::cuda {

struct Position {
    int image = 0;
    int channel = 0;
    int y = 0;
    int x = 0;
};

/// A batch of tensors in the device's memory. Strides count elements.
///
/// Every thread of a kernel takes the same side of the branch on `half`, so one kernel serves both precisions, and
/// converts between them.
struct DeviceView {
    std::byte* data = nullptr;
    bool half = false;
    int images = 1;
    Shape shape;
    int64_t image_stride = 0;
    int64_t channel_stride = 0;
    int64_t pixel_stride = 0;

    static constexpr DeviceView planar(std::byte* data, bool half, int images, Shape shape) {
        return {data, half, images, shape, shape.count(), shape.pixels(), 1};
    }
    static constexpr DeviceView nhwc(std::byte* data, bool half, int images, Shape shape) {
        return {data, half, images, shape, shape.count(), 1, shape.channels};
    }

    constexpr int64_t count() const { return images * shape.count(); }
    constexpr int element_bytes() const { return half ? sizeof(uint16_t) : sizeof(float); }
    constexpr size_t bytes() const { return count() * element_bytes(); }

    constexpr DeviceView at(std::byte* other_data) const {
        DeviceView moved = *this;
        moved.data = other_data;
        return moved;
    }
    constexpr DeviceView image(int index) const {
        DeviceView one = at(data + index * image_stride * element_bytes());
        one.images = 1;
        return one;
    }
    constexpr DeviceView channels(int first, int length) const {
        DeviceView part = at(data + first * channel_stride * element_bytes());
        part.shape.channels = length;
        return part;
    }
    /// A run of each image's pixels, as one row.
    constexpr DeviceView pixels(int first, int length) const {
        DeviceView part = at(data + first * pixel_stride * element_bytes());
        part.shape = {shape.channels, 1, length};
        return part;
    }

    /// Counts with the channel fastest, so that neighbouring threads touch neighbouring memory.
    constexpr Position position(int index) const {
        const int pixel = index / shape.channels;
        const int row = pixel / shape.width;
        return {row / shape.height, index % shape.channels, row % shape.height, pixel % shape.width};
    }

    constexpr int64_t offset(Position p) const {
        return p.image * image_stride + p.channel * channel_stride + (p.y * shape.width + p.x) * pixel_stride;
    }
    /// Of the element at `index` in one image's planar order.
    constexpr int64_t flat_offset(int image, int index) const {
        const int pixels = shape.height * shape.width;
        return image * image_stride + index / pixels * channel_stride + index % pixels * pixel_stride;
    }

    HOST_DEVICE float load(int64_t element) const {
        return half ? from_half(reinterpret_cast<const uint16_t*>(data)[element])
                    : reinterpret_cast<const float*>(data)[element];
    }
    HOST_DEVICE void store(int64_t element, float value) const {
        if (half) {
            reinterpret_cast<uint16_t*>(data)[element] = to_half(value);
        } else {
            reinterpret_cast<float*>(data)[element] = value;
        }
    }

    HOST_DEVICE float read(Position p) const { return load(offset(p)); }
    HOST_DEVICE void write(Position p, float value) const { store(offset(p), value); }

    /// Reads as if each axis of length one went on for ever.
    HOST_DEVICE float read_repeated(Position p) const {
        return read({std::min(p.image, images - 1), std::min(p.channel, shape.channels - 1),
                     std::min(p.y, shape.height - 1), std::min(p.x, shape.width - 1)});
    }

    bool operator==(const DeviceView&) const = default;
};

}  // namespace dusknet::cuda
