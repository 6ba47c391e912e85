#include "image/degrade.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "image/each_isa.h"

namespace dusknet {
namespace {

/// The deviation follows from the width as in OpenCV, which Darknet blurs with.
std::vector<float> gaussian(int radius) {
    const float deviation = 0.3F * static_cast<float>(radius - 1) + 0.8F;
    std::vector<float> weights;
    for (int i = -radius; i <= radius; ++i)
        weights.push_back(std::exp(-0.5F * static_cast<float>(i * i) / (deviation * deviation)));
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= total;
    return weights;
}

FOR_EACH_ISA void add_weighted(const float* values, float weight, int count, float* __restrict sums) {
    for (int i = 0; i < count; ++i) sums[i] += weight * values[i];
}

FOR_EACH_ISA void clamp_values(float* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) values[i] = std::min(std::max(values[i], 0.0F), 1.0F);
}

}  // namespace

void blur(View canvas, int radius, std::span<const Rectangle> sharp) {
    if (radius == 0) return;
    const auto [channels, height, width] = canvas.shape;
    const std::vector<float> weights = gaussian(radius);
    std::vector<float> copy(canvas.data, canvas.data + canvas.shape.count());
    const View original = View::nhwc(copy.data(), canvas.shape);
    const int count = width * channels;
    const int margin = radius * channels;
    std::vector<float> padded(count + 2 * margin);  // a row blurred downwards, with its end pixels repeated
    float* const row = padded.data() + margin;

    for (int y = 0; y < height; ++y) {
        std::fill_n(row, count, 0.0F);
        for (int i = -radius; i <= radius; ++i) {
            add_weighted(original.pixel(std::clamp(y + i, 0, height - 1), 0), weights[radius + i], count, row);
        }
        for (int i = 0; i < margin; ++i) {
            row[-1 - i] = row[channels - 1 - i];
            row[count + i] = row[count - channels + i];
        }
        float* const out = canvas.pixel(y, 0);
        std::fill_n(out, count, 0.0F);
        for (int i = -radius; i <= radius; ++i) add_weighted(row + i * channels, weights[radius + i], count, out);
        clamp_values(out, count);
    }
    for (const Rectangle& area : sharp) {
        for (int y = area.top; y < area.bottom; ++y) {
            std::copy_n(original.pixel(y, area.left), area.width() * channels, canvas.pixel(y, area.left));
        }
    }
}

// The sum of four random bytes is close enough to normal, and far cheaper than a logarithm.
void add_noise(View canvas, float deviation, Random random) {
    constexpr int mean = 2 * 255;
    const float scale = deviation / std::sqrt(4 * (256 * 256 - 1) / 12.0F);
    const int64_t count = canvas.shape.count();
    for (int64_t i = 0; i < count; ++i) {
        const auto bytes = static_cast<uint32_t>(random.bits());
        const uint32_t pairs = (bytes & 0x00FF00FF) + (bytes >> 8 & 0x00FF00FF);
        canvas.data[i] += scale * static_cast<float>(static_cast<int>((pairs & 0xFFFF) + (pairs >> 16)) - mean);
    }
    clamp_values(canvas.data, count);
}

}  // namespace dusknet
