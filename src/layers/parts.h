#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "layers/context.h"

/// The steps that several layers have in common.
namespace dusknet::layers {

std::vector<std::string_view> activation_names();

/// The first of the names that stand for it. Int8 files depend on these.
std::string_view activation_name(const Activate& op);
std::string_view activation_name(const NormalizeChannels& op);

/// The one of `activation_names` that `key` spells, in any case and with any separator.
std::string_view read_activation_name(Keys& keys, std::string_view key, std::string_view fallback);

/// The op that the key `activation` names.
Op read_activation(LayerContext& layer, std::string_view fallback);

/// Pixels on each side of an image, in the order in which a cfg and ONNX list them.
struct Margins {
    int top = 0;
    int left = 0;
    int bottom = 0;
    int right = 0;
};

std::optional<Margins> read_margins(LayerContext& layer, std::string_view key);

ValueId pad_with_zeros(LayerContext& layer, ValueId input, Margins margins);

/// The taps of `size`, `size_x` and `size_y`.
Window read_taps(Keys& keys, int fallback);

/// `window` with the strides of `stride`, `stride_x` and `stride_y`.
Window with_strides(Keys& keys, Window window);

Window with_padding(Window window, Margins padding);

Window read_pool_window(LayerContext& layer);

/// With the key `ceil`, pads the end of the layer's input for one more window, if that would start inside the image.
Window with_ceiling(LayerContext& layer, Window window);

/// The arrays of a convolution.
struct Filters {
    ParameterId bias = 0;
    ParameterId weights = 0;
    std::optional<BatchNorm> norm;  // if so, it adds the bias
};

/// Declares the scale, mean and variance that go with `bias`.
BatchNorm declare_norm(LayerContext& layer, ParameterId bias);

/// Declares the arrays of a convolution, in the order of a [convolutional].
Filters declare_filters(LayerContext& layer, const ParameterSpec& weights, bool normalised);

ValueId convolve(LayerContext& layer, ValueId input, const Filters& filters, const Window& window, int groups = 1);

/// A 1x1 convolution with a bias, and neither batch norm nor activation.
ValueId project(LayerContext& layer, ValueId input, int64_t filters);

/// Scales each channel by a gate that is computed from the means of all of them, through 1 / `ratio` as many units.
ValueId squeeze_and_excite(LayerContext& layer, ValueId input, int ratio);

ValueId global_mean(LayerContext& layer, ValueId input);

ValueId take_channels(LayerContext& layer, ValueId input, int first, int count);

/// `source` times the layer's input, which must have the shape `factors`.
ValueId scale_by_input(LayerContext& layer, ValueId source, Shape factors);

/// The key `antialiasing`: the layer works at stride 1, and a blur then applies its strides.
class Antialiasing {
public:
    /// Takes the strides out of `window` if the key is set.
    Antialiasing(Keys& keys, Window& window);

    ValueId blur(LayerContext& layer, ValueId input) const;

private:
    int mode_;
    Window strided_;
};

}  // namespace dusknet::layers
