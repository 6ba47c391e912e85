#include "dataset/decoys.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "dataset/framing.h"

namespace dusknet {
namespace {

using Levels = std::array<float, 3>;

/// From a twentieth of the sample's shorter side to a half, and small ones as often as large ones.
Size decoy_size(Size sample, Random& random) {
    const float side =
        static_cast<float>(std::min(sample.width, sample.height)) * std::pow(10.0F, random.uniform(-1.3F, -0.3F));
    const float stretch = std::exp2(random.uniform(-0.4F, 0.4F));
    return {static_cast<int>(side * stretch), static_cast<int>(side / stretch)};
}

std::optional<Rectangle> free_place(Size size, Size sample, std::span<const Label> labels, Random& random) {
    constexpr int attempts = 5;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const int left = random.between(0, sample.width - size.width);
        const int top = random.between(0, sample.height - size.height);
        const Rectangle place = Rectangle::covering(size).moved(left, top);
        const auto touches = [&](const Label& label) { return pixels_of(label, sample).within(place).area() > 0; };
        if (std::ranges::none_of(labels, touches)) return place;
    }
    return std::nullopt;
}

Levels any_colour(Random& random) {
    const float grey = random.uniform(0, 1);
    const float tint = random.uniform(0, 0.4F);
    return {grey + random.uniform(-tint, tint), grey + random.uniform(-tint, tint), grey + random.uniform(-tint, tint)};
}

/// The oval has the pattern of `from` around a colour of its own, and half the time a rim.
void paste_oval(View sample, Rectangle from, Rectangle to, Random& random) {
    const int channels = sample.shape.channels;
    std::vector<float> patch;
    for (int y = from.top; y < from.bottom; ++y)
        patch.insert(patch.end(), sample.pixel(y, from.left), sample.pixel(y, from.left) + from.width() * channels);
    Levels mean{};
    for (size_t i = 0; i < patch.size(); ++i) mean[i % channels] += patch[i] / static_cast<float>(from.area());

    const Levels colour = any_colour(random);
    const Levels rim_colour = any_colour(random);
    const float contrast = random.uniform(0.5F, 2);
    const float rim_start = std::min(random.uniform(0.6F, 1.4F), 1.0F);
    const float half_width = static_cast<float>(to.width()) / 2;
    const float half_height = static_cast<float>(to.height()) / 2;
    const float* source = patch.data();
    for (int y = 0; y < to.height(); ++y) {
        for (int x = 0; x < to.width(); ++x, source += channels) {
            const float across = (static_cast<float>(x) + 0.5F) / half_width - 1;
            const float down = (static_cast<float>(y) + 0.5F) / half_height - 1;
            const float radius = std::sqrt(across * across + down * down);
            // Edges are two pixels wide, since a photo has none that are sharper.
            const auto within = [&](float edge) { return std::clamp((edge - radius) * half_width / 2, 0.0F, 1.0F); };
            float* const pixel = sample.pixel(to.top + y, to.left + x);
            for (int c = 0; c < channels; ++c) {
                const float pattern = colour[c] + contrast * (source[c] - mean[c]);
                const float value =
                    std::clamp(rim_colour[c] + (pattern - rim_colour[c]) * within(rim_start), 0.0F, 1.0F);
                pixel[c] += (value - pixel[c]) * within(1);
            }
        }
    }
}

}  // namespace

void paste_decoys(View sample, std::span<const Label> labels, int count, Random& random) {
    for (int left = random.between(0, count); left > 0; --left) {
        const Size size = decoy_size(sample.shape.size(), random);
        if (size.width == 0 || size.height == 0) continue;
        const std::optional<Rectangle> from = free_place(size, sample.shape.size(), labels, random);
        const std::optional<Rectangle> to = free_place(size, sample.shape.size(), labels, random);
        if (from && to) paste_oval(sample, *from, *to, random);
    }
}

}  // namespace dusknet
