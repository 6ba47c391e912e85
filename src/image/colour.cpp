#include "image/colour.h"

#include <algorithm>
#include <cmath>

namespace dusknet {

// Turning by the golden angle keeps each new hue in the widest gap. Where hues do come close, the tone differs.
Colour class_colour(int class_id) {
    struct Tone {
        double saturation;
        double value;
    };
    constexpr std::array<Tone, 6> tones{{{0.9, 1}, {1, 0.8}, {0.6, 0.72}, {0.42, 0.95}, {0.85, 0.6}, {0.62, 1}}};
    constexpr double first_hue = 0.13;  // amber, which few scenes are full of
    constexpr double golden_turn = 0.3819660112501051;
    const Tone tone = tones[class_id % tones.size()];
    const double sextant = 6 * (first_hue + golden_turn * class_id);
    const auto component = [&](int offset) {
        const double position = std::fmod(sextant + offset, 6);
        const double fade = std::clamp(std::min(position, 4 - position), 0.0, 1.0);
        return static_cast<uint8_t>(std::lround(255 * tone.value * (1 - tone.saturation * fade)));
    };
    return {component(5), component(3), component(1)};
}

Colour text_colour_on(Colour background) {
    const auto light = [&](int channel) { return std::pow(background[channel] / 255.0, 2.2); };
    const double luminance = 0.2126 * light(0) + 0.7152 * light(1) + 0.0722 * light(2);
    // Black and white have equal WCAG contrast at 0.18, but white reads better on vivid colours somewhat above that.
    return luminance > 0.26 ? Colour{0, 0, 0} : Colour{255, 255, 255};
}

}  // namespace dusknet
