#include "layers/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>

#include "formats/cfg/suggest.h"
#include "formats/text.h"

namespace dusknet::layers {
namespace {

using Numerator = NormalizeChannels::Numerator;

struct NamedActivation {
    std::string_view name;
    Activation activation = Activation::linear;
    std::optional<Numerator> across_channels;
};

constexpr auto activations = std::to_array<NamedActivation>({
    {"linear", Activation::linear},
    {"none", Activation::linear},
    {"leaky", Activation::leaky},
    {"revleaky", Activation::leaky},  // differs only in training
    {"relu", Activation::relu},
    {"relu6", Activation::relu6},
    {"relie", Activation::relie},
    {"logistic", Activation::logistic},
    {"swish", Activation::swish},
    {"silu", Activation::swish},
    {"hard_swish", Activation::hard_swish},
    {"h_swish", Activation::hard_swish},
    {"hard_silu", Activation::hard_swish},
    {"hard_sigmoid", Activation::hard_sigmoid},
    {"mish", Activation::mish},
    {"hard_mish", Activation::hard_mish},
    {"ramp", Activation::ramp},
    {"elu", Activation::elu},
    {"selu", Activation::selu},
    {"gelu", Activation::gelu},
    {"gelu_erf", Activation::gelu_erf},
    {"tanh", Activation::tanh},
    {"loggy", Activation::loggy},
    {"hardtan", Activation::hardtan},
    {"lhtan", Activation::lhtan},
    {"plse", Activation::plse},
    {"stair", Activation::stair},
    {.name = "normalize_channels", .across_channels = Numerator::relu},
    {.name = "normalize_channels_softmax", .across_channels = Numerator::exp},
    {.name = "normalize_channels_softmax_maxval", .across_channels = Numerator::exp_below_max},
});

/// Activations are named after each other: prelu, celu, smish and tanhexp are functions of their own, and no slips.
/// So a name is suggested only for a change inside a word that is not of the families -lu and -ish.
std::string activation_remedy(std::string_view written) {
    const std::vector<std::string_view> names = activation_names();
    const std::string word = lower_case(written);
    const std::optional<std::string_view> near = nearest_word(word, names);
    const bool is_slip = near && std::abs(std::ssize(word) - std::ssize(*near)) <= 1 && word.front() == near->front() &&
                         word.back() == near->back() && !word.ends_with("lu") && !word.ends_with("ish");
    return is_slip ? suggest(word, names) : list_choices(names);
}

}  // namespace

std::vector<std::string_view> activation_names() {
    std::vector<std::string_view> names(activations.size());
    std::ranges::transform(activations, names.begin(), &NamedActivation::name);
    return names;
}

std::string_view activation_name(const Activate& op) {
    return std::ranges::find(activations, op.activation, &NamedActivation::activation)->name;
}

std::string_view activation_name(const NormalizeChannels& op) {
    return std::ranges::find(activations, std::optional(op.numerator), &NamedActivation::across_channels)->name;
}

std::string_view read_activation_name(Keys& keys, std::string_view key, std::string_view fallback) {
    if (!keys.has(key)) return fallback;
    const std::string& written = keys.section().find(key)->value;
    const auto known = std::ranges::find(activations, bare_spelling(written),
                                         [](const NamedActivation& named) { return bare_spelling(named.name); });
    if (known != activations.end()) return known->name;
    keys.reject(key, fmt::format("has an unknown {}, {}", key, in_quotes(written)), activation_remedy(written));
    return fallback;
}

Op read_activation(LayerContext& layer, std::string_view fallback) {
    const std::string_view name = read_activation_name(layer.keys(), "activation", fallback);
    const NamedActivation& chosen = *std::ranges::find(activations, name, &NamedActivation::name);
    if (chosen.across_channels) return NormalizeChannels{*chosen.across_channels};
    return Activate{chosen.activation};
}

std::optional<Margins> read_margins(LayerContext& layer, std::string_view key) {
    if (!layer.keys().has(key)) return std::nullopt;
    const std::vector<int> sides = layer.keys().integers(key, limits::padding);
    if (sides.size() != 4)
        layer.fail(key, fmt::format("needs four numbers in {}", key), "list the top, left, bottom and right");
    return Margins{sides[0], sides[1], sides[2], sides[3]};
}

ValueId pad_with_zeros(LayerContext& layer, ValueId input, Margins margins) {
    const auto [channels, height, width] = layer.shape(input);
    const auto [top, left, bottom, right] = margins;
    return layer.emit(Pad{.shape = {channels, top + height + bottom, left + width + right},
                          .y = {.first = top},
                          .x = {.first = left}},
                      {input});
}

Window read_taps(Keys& keys, int fallback) {
    const int size = keys.integer("size", fallback, limits::extent);
    return {{.taps = keys.integer("size_y", size, limits::extent)},
            {.taps = keys.integer("size_x", size, limits::extent)}};
}

Window with_strides(Keys& keys, Window window) {
    const int stride = keys.integer("stride", 1, limits::extent);
    window.x.stride = keys.integer("stride_x", stride, limits::extent);
    window.y.stride = keys.integer("stride_y", stride, limits::extent);
    return window;
}

Window with_padding(Window window, Margins padding) {
    window.y.before = padding.top;
    window.x.before = padding.left;
    window.y.after = padding.bottom;
    window.x.after = padding.right;
    return window;
}

Window read_pool_window(LayerContext& layer) {
    Keys& keys = layer.keys();
    const Window window = with_strides(keys, read_taps(keys, keys.integer("stride", 1, limits::extent)));
    // Of both sides together.
    const int rows = keys.integer("padding", window.y.taps - 1, limits::padding);
    const int columns = keys.integer("padding", window.x.taps - 1, limits::padding);
    const Margins halves{rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
    return with_padding(window, read_margins(layer, "pads").value_or(halves));
}

Window with_ceiling(LayerContext& layer, Window window) {
    if (!layer.keys().flag("ceil")) return window;
    const auto extend = [](Slide& slide, int inputs) {
        const int start = slide.start(slide.outputs(inputs));
        const int overhang = start + slide.taps - inputs - slide.after;
        if (start < inputs && overhang < slide.stride) slide.after += overhang;
    };
    const Shape input = layer.shape(layer.input());
    extend(window.y, input.height);
    extend(window.x, input.width);
    return window;
}

BatchNorm declare_norm(LayerContext& layer, ParameterId bias) {
    const int64_t channels = layer.graph().parameters[bias].rows;
    return {bias, layer.declare(ParameterRole::scale, channels), layer.declare(ParameterRole::mean, channels),
            layer.declare(ParameterRole::variance, channels)};
}

Filters declare_filters(LayerContext& layer, const ParameterSpec& weights, bool normalised) {
    Filters filters{.bias = layer.declare(ParameterRole::bias, weights.rows)};
    if (normalised) filters.norm = declare_norm(layer, filters.bias);
    filters.weights = layer.declare(ParameterRole::weights, weights.rows, weights.columns, weights.storage);
    return filters;
}

ValueId convolve(LayerContext& layer, ValueId input, const Filters& filters, const Window& window, int groups) {
    const auto [channels, height, width] = layer.shape(input);
    const Shape padded{channels, window.y.before + height + window.y.after, window.x.before + width + window.x.after};
    layer.check_tensor("pads its input to", padded);  // which a backend may lay out in memory

    const auto count = static_cast<int>(layer.graph().parameters[filters.weights].rows);
    Convolution convolution{.filters = count, .window = window, .groups = groups, .weights = filters.weights};
    if (filters.norm) return layer.emit(*filters.norm, {layer.emit(convolution, {input})});
    convolution.bias = filters.bias;
    return layer.emit(convolution, {input});
}

ValueId project(LayerContext& layer, ValueId input, int64_t filters) {
    const ParameterSpec weights{.rows = filters, .columns = layer.shape(input).channels};
    return convolve(layer, input, declare_filters(layer, weights, false), Window{});
}

ValueId squeeze_and_excite(LayerContext& layer, ValueId input, int ratio) {
    const int channels = layer.shape(input).channels;
    const ValueId squeezed = project(layer, global_mean(layer, input), std::max(1, channels / ratio));
    const ValueId gates = project(layer, layer.emit(Activate{Activation::relu}, {squeezed}), channels);
    return layer.emit(Multiply{}, {input, layer.emit(Activate{Activation::logistic}, {gates})});
}

ValueId global_mean(LayerContext& layer, ValueId input) {
    return layer.emit(Pool{Pool::Kind::mean, Window::covering(layer.shape(input))}, {input});
}

ValueId take_channels(LayerContext& layer, ValueId input, int first, int count) {
    const Shape whole = layer.shape(input);
    return layer.emit(Slice{.shape = {count, whole.height, whole.width}, .channel = {.first = first}}, {input});
}

ValueId scale_by_input(LayerContext& layer, ValueId source, Shape factors) {
    if (const Shape input = layer.shape(layer.input()); input != factors) {
        layer.misfit("needs " + to_string(factors) + " from the layer before it, but gets " + to_string(input),
                     "check that `from` names the right layer");
    }
    return layer.emit(Multiply{}, {source, layer.input()});
}

Antialiasing::Antialiasing(Keys& keys, Window& window) : mode_(keys.integer("antialiasing", 0, {0, 2})) {
    if (mode_ == 0) return;
    strided_.y = {.taps = 2, .stride = std::exchange(window.y.stride, 1)};
    strided_.x = {.taps = 2, .stride = std::exchange(window.x.stride, 1)};
}

ValueId Antialiasing::blur(LayerContext& layer, ValueId input) const {
    if (mode_ == 1) {  // [1 2 1] / 4 over zero padding is [1 1] / 2 twice
        input = pad_with_zeros(layer, input, {1, 1, 1, 1});
        input = layer.emit(Pool{Pool::Kind::mean, Window::square({.taps = 2})}, {input});
    }
    return layer.emit(Pool{Pool::Kind::mean, strided_}, {input});
}

}  // namespace dusknet::layers
