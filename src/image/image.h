#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

#include "core/shape.h"

namespace dusknet {

/// Rows of 8-bit pixels with no gaps: grey if there is one channel, else red, green and blue.
class Image {
public:
    /// From malloc, so that a decoder's result can be adopted without a copy.
    using Pixels = std::unique_ptr<uint8_t, decltype(&std::free)>;

    /// A word-sized load may read, but never use, this many bytes past the last pixel.
    static constexpr size_t slack = 8;

    /// A black image.
    Image(Size size, int channels);
    Image(Size size, int channels, Pixels pixels);

    Size size() const { return size_; }
    int channels() const { return channels_; }
    ptrdiff_t row_bytes() const { return ptrdiff_t{size_.width} * channels_; }

    uint8_t* pixel(int y, int x) { return pixels_.get() + offset(y, x); }
    const uint8_t* pixel(int y, int x) const { return pixels_.get() + offset(y, x); }
    std::span<const uint8_t> bytes() const { return {pixel(0, 0), pixel(size_.height, 0)}; }

private:
    ptrdiff_t offset(int y, int x) const { return y * row_bytes() + ptrdiff_t{x} * channels_; }

    Size size_;
    int channels_;
    Pixels pixels_;
};

/// `image` in grey (1) or in colour (3).
Image with_channels(Image image, int channels);

/// `image` with each side divided by `factor`, which is at most the shorter one. Each pixel is the mean of its block.
Image shrunk(Image image, int factor);

}  // namespace dusknet
