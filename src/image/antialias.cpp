#include "image/antialias.h"

#include <cstring>

#include "image/each_isa.h"
#include "image/resample.h"

namespace dusknet {
namespace {

/// A pixel's channels, and whatever follows them.
using PixelLanes [[gnu::vector_size(4 * sizeof(float))]] = float;

FOR_EACH_ISA void add_weighted(const uint8_t* __restrict bytes, ptrdiff_t count, float weight, float* __restrict sums) {
    for (ptrdiff_t i = 0; i < count; ++i) sums[i] += weight * static_cast<float>(bytes[i]);
}

}  // namespace

void FilterAxis::lay_out(int source, const AxisPlacement& placement) {
    const auto [frame, shown] = placement;
    taps = 2 * ptrdiff_t{divide_up(source, frame.size())} + 1;
    pixels.resize(shown.size());
    weights.resize(shown.size() * taps);
    for (int i = 0; i < shown.size(); ++i) {
        const Triangle triangle(shown.begin + i - frame.begin, frame.size(), source);
        pixels[i] = triangle.pixels();
        for (int tap = 0; tap < pixels[i].size(); ++tap)
            weights[i * taps + tap] = triangle.weight(pixels[i].begin + tap);
    }
}

// The rows are blended first, which takes whole vectors, and leaves few rows for the slower work along them.
void antialias_row(const ImageView& image, const FilterAxis& columns, const FilterAxis& rows, int index,
                   const Normalization& normalization, int channels, float* out, ptrdiff_t channel_stride,
                   std::vector<float>& scratch) {
    const ptrdiff_t step = image.pixel_bytes();
    const int left = columns.pixels.front().begin;
    const ptrdiff_t count = (columns.pixels.back().end - left) * step;
    scratch.assign(count + sizeof(PixelLanes) / sizeof(float), 0);
    for (int tap = 0; tap < rows.pixels[index].size(); ++tap) {
        add_weighted(image.row(rows.pixels[index].begin + tap) + left * step, count,
                     rows.weights[index * rows.taps + tap], scratch.data());
    }
    const ptrdiff_t width = std::ssize(columns.pixels);
    for (ptrdiff_t x = 0; x < width; ++x) {
        const float* first = scratch.data() + (columns.pixels[x].begin - left) * step;
        PixelLanes sum{};
        for (int tap = 0; tap < columns.pixels[x].size(); ++tap) {
            PixelLanes pixel;
            std::memcpy(&pixel, first + tap * step, sizeof(pixel));
            sum += pixel * columns.weights[x * columns.taps + tap];
        }
        for (int channel = 0; channel < channels; ++channel)
            out[channel * channel_stride + x] = sum[image.byte_of(normalization.colour_of(channel))];
    }
    for (int channel = 0; channel < channels; ++channel) {
        float* const run = out + channel * channel_stride;
        blend_rows(run, run, 0, static_cast<int>(width), {normalization, channel, true}, run);
    }
}

}  // namespace dusknet
