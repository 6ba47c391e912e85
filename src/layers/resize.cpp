#include <algorithm>
#include <array>

#include "layers/registry.h"

namespace dusknet::layers {
namespace {

template <class Enumeration>
Enumeration read_enumerator(Keys& keys, std::string_view key, std::span<const char* const> names) {
    const std::vector<std::string_view> words(names.begin(), names.end());
    return static_cast<Enumeration>(std::ranges::find(words, keys.choice(key, words)) - words.begin());
}

void read_output_size(LayerContext& layer, Size input, Resize& op) {
    Keys& keys = layer.keys();
    const bool has_sides = keys.has("width") || keys.has("height");
    const bool has_scale = keys.has("scale") || keys.has("scale_x") || keys.has("scale_y");
    if (std::ranges::count(std::array{has_sides, has_scale, keys.has("like")}, true) != 1) {
        layer.fail({}, "needs its size in just one way", "give it scale, or like, or width and height");
    }
    if (has_sides) {
        constexpr Bounds sides{1, limits::layer_side};
        op.size = {keys.integer("width", input.width, sides), keys.integer("height", input.height, sides)};
    } else if (has_scale) {
        const float scale = keys.positive_real("scale", 1);
        op.scale_x = keys.positive_real("scale_x", scale);
        op.scale_y = keys.positive_real("scale_y", scale);
        const auto scaled = [&](int side, float factor) {
            const float length = static_cast<float>(side) * factor;
            if (length > limits::layer_side) layer.misfit("gives too large an output");
            return static_cast<int>(length);
        };
        op.size = {scaled(input.width, op.scale_x), scaled(input.height, op.scale_y)};
    } else {
        op.size = layer.shape(layer.source("like")).size();
    }
}

/// Whether all that it does is to repeat each pixel `factor` times in both directions.
bool repeats_pixels(const Resize& op, Size input, int factor) {
    if (op.mode != Resize::Mode::nearest || op.size.width != input.width * factor ||
        op.size.height != int64_t{input.height} * factor)
        return false;
    for (int i = 0; i < std::max(op.size.width, op.size.height); ++i) {
        if (i < op.size.width && op.column(i, input).first != i / factor) return false;
        if (i < op.size.height && op.row(i, input).first != i / factor) return false;
    }
    return true;
}

}  // namespace

ValueId resize(LayerContext& layer) {
    Keys& keys = layer.keys();
    const Size input = layer.shape(layer.input()).size();
    Resize op{.mode = read_enumerator<Resize::Mode>(keys, "mode", std::array{"nearest", "bilinear"}),
              .coordinates = read_enumerator<Resize::Coordinates>(keys, "coordinates", Resize::coordinates_names),
              .rounding = read_enumerator<Resize::Rounding>(keys, "rounding", Resize::rounding_names)};
    read_output_size(layer, input, op);
    const int factor = op.size.width / input.width;
    return layer.emit(factor > 0 && repeats_pixels(op, input, factor) ? Op(Upsample{factor}) : Op(op), {layer.input()});
}

}  // namespace dusknet::layers
