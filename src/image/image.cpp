#include "image/image.h"

#include <malloc.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "image/huge_pages.h"

namespace dusknet {
namespace {

size_t bytes_of(Size size, int channels) { return size_t{1} * size.width * size.height * channels; }

}  // namespace

Image::Image(Size size, int channels)
    : size_(size),
      channels_(channels),
      pixels_(static_cast<uint8_t*>(std::calloc(bytes_of(size, channels) + slack, 1)), &std::free) {
    if (!pixels_) throw std::bad_alloc();
    on_huge_pages(pixels_.get(), bytes_of(size, channels));
}

Image::Image(Size size, int channels, Pixels pixels) : size_(size), channels_(channels), pixels_(std::move(pixels)) {
    // Never shrunk: glibc would then map fresh pages for every image of a series.
    const size_t needed = bytes_of(size, channels) + slack;
    if (malloc_usable_size(pixels_.get()) < needed) {
        uint8_t* const adopted = pixels_.release();
        auto* const grown = static_cast<uint8_t*>(std::realloc(adopted, needed));
        pixels_.reset(grown != nullptr ? grown : adopted);
        if (grown == nullptr) throw std::bad_alloc();
    }
    std::fill_n(pixel(size.height, 0), slack, 0);
}

Image with_channels(Image image, int channels) {
    if (image.channels() == channels) return image;
    Image result(image.size(), channels);
    const std::span<const uint8_t> in = image.bytes();
    uint8_t* out = result.pixel(0, 0);
    if (channels == 3) {
        for (const uint8_t grey : in) out = std::fill_n(out, 3, grey);
    } else {
        // The weights with which stb_image, and so Darknet, makes grey.
        for (size_t i = 0; i < in.size(); i += 3) *out++ = (77 * in[i] + 150 * in[i + 1] + 29 * in[i + 2]) >> 8;
    }
    return result;
}

Image shrunk(Image image, int factor) {
    if (factor <= 1) return image;
    const Size size{image.size().width / factor, image.size().height / factor};
    const int channels = image.channels();
    Image result(size, channels);
    std::vector<uint32_t> column_sums(image.row_bytes());
    uint8_t* out = result.pixel(0, 0);
    for (int y = 0; y < size.height; ++y) {
        const Range rows = share_of(image.size().height, size.height, y);
        std::ranges::fill(column_sums, 0);
        for (int row = rows.begin; row < rows.end; ++row) {
            std::transform(column_sums.begin(), column_sums.end(), image.pixel(row, 0), column_sums.begin(),
                           std::plus());
        }
        for (int x = 0; x < size.width; ++x) {
            const Range columns = share_of(image.size().width, size.width, x);
            const int64_t area = int64_t{rows.size()} * columns.size();
            for (int channel = 0; channel < channels; ++channel) {
                int64_t sum = area / 2;
                for (int column = columns.begin; column < columns.end; ++column)
                    sum += column_sums[column * channels + channel];
                *out++ = static_cast<uint8_t>(sum / area);
            }
        }
    }
    return result;
}

}  // namespace dusknet
