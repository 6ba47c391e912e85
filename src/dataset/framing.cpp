#include "dataset/framing.h"

#include <algorithm>
#include <cmath>

namespace dusknet {
namespace {

/// One axis of a framing.
struct Stretch {
    Range frame;
    Range window;
};

int nearest(float value) { return static_cast<int>(std::lround(value)); }

/// Cuts the margins off the image, letterboxes the rest if `fitted` is less than `input`, and stretches that over the
/// input. Returns where the whole image then lies.
Stretch fill_input(Margins margins, int fitted, int input, Align align) {
    const float boxed = static_cast<float>(input) / static_cast<float>(fitted);  // in lengths of the image
    const float kept = std::min(boxed, 1.0F);  // by a crop, and the margins are cut from that
    const float length = static_cast<float>(input) / (boxed - kept * margins.before - kept * margins.after);
    const float padding = align == Align::centre ? (boxed - 1) / 2 : 0;
    // Halves round down, as in detection's letterbox.
    const int begin = nearest((padding - kept * margins.before) * length - 0.25F);
    return {{begin, begin + std::max(nearest(length), 1)}, {0, input}};
}

/// Shifts a picture that fills the input so that it ends or starts at a mosaic's cut, with no padding next to the cut.
Stretch beside_cut(Stretch whole, float cut_fraction, bool after_cut, bool cornered) {
    const int input = whole.window.end;
    const int length = whole.frame.size();
    const int cut = nearest(cut_fraction * static_cast<float>(input));
    int begin = whole.frame.begin;
    if (cornered) begin = after_cut ? input - length : 0;
    begin += after_cut ? cut - std::clamp(begin, 0, cut) : cut - std::clamp(begin + length, cut, input);
    return {{begin, begin + length}, after_cut ? Range{cut, input} : Range{0, cut}};
}

/// One axis of a box, in pixels.
struct Extent {
    float low = 0;
    float high = 0;

    float centre() const { return (low + high) / 2; }
    float length() const { return high - low; }
};

Extent extent_of(float centre, float length, Range frame, Range shown) {
    const auto edge = [&](float fraction) {
        return std::clamp<float>(frame.begin + fraction * frame.size(), shown.begin, shown.end);
    };
    return {edge(centre - length / 2), edge(centre + length / 2)};
}

}  // namespace

Framing framing_of(const SampleRecipe& recipe, int part, Size fitted, Size input, Align align) {
    const Ingredient& ingredient = recipe.ingredients[part];
    Stretch x = fill_input(ingredient.horizontal, fitted.width, input.width, align);
    Stretch y = fill_input(ingredient.vertical, fitted.height, input.height, align);
    if (recipe.kind == SampleRecipe::Kind::mosaic) {
        x = beside_cut(x, recipe.cut_x, part % 2 == 1, ingredient.cornered);
        y = beside_cut(y, recipe.cut_y, part / 2 == 1, ingredient.cornered);
    }
    return {{x.frame.begin, y.frame.begin, x.frame.end, y.frame.end},
            {x.window.begin, y.window.begin, x.window.end, y.window.end},
            ingredient.mirrored};
}

void place_labels(std::span<const Label> labels, const Framing& framing, Size input, std::vector<Label>& placed,
                  float min_visible) {
    const Rectangle shown = framing.shown();
    for (const Label& label : labels) {
        const float centre_x = framing.mirrored ? 1 - label.x : label.x;
        const Extent x = extent_of(centre_x, label.width, framing.frame.columns(), shown.columns());
        const Extent y = extent_of(label.y, label.height, framing.frame.rows(), shown.rows());
        const float area = label.width * label.height * static_cast<float>(framing.frame.area());
        if (x.length() < 1 || y.length() < 1 || x.length() * y.length() < min_visible * area) continue;
        placed.push_back({label.class_id, x.centre() / input.width, y.centre() / input.height, x.length() / input.width,
                          y.length() / input.height});
    }
}

Rectangle pixels_of(const Label& label, Size size) {
    const Rectangle whole = Rectangle::covering(size);
    const Extent x = extent_of(label.x, label.width, whole.columns(), whole.columns());
    const Extent y = extent_of(label.y, label.height, whole.rows(), whole.rows());
    return {nearest(x.low), nearest(y.low), nearest(x.high), nearest(y.high)};
}

}  // namespace dusknet
