#include <fmt/core.h>

#include <algorithm>

#include "formats/text.h"
#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

/// Darknet's padding, from `pad` or `padding`, which grows with the dilation.
void pad_as_darknet(LayerContext& layer, Slide& slide) {
    const int written_padding = layer.keys().integer("padding", 0, limits::padding);
    const int padding = layer.keys().flag("pad") ? slide.taps / 2 : written_padding;
    if (slide.dilation > 1 &&
        2 * padding != slide.taps - 1) {  // where Darknet's output size and its arithmetic disagree
        layer.fail("dilation", "can be dilated only if its padding keeps the size",
                   "use an odd size and pad=1, or pads");
    }
    // The centre tap is always inside the image, so any tap farther from it than the image is large reads only zeros.
    const Shape input = layer.shape(layer.input());
    slide.dilation = std::min(slide.dilation, std::max(input.height, input.width));
    slide.before = slide.after = padding * slide.dilation;
}

Window read_window(LayerContext& layer) {
    Keys& keys = layer.keys();
    Window window = with_strides(keys, read_taps(keys, 1));
    const int dilation = keys.integer("dilation", 1, limits::extent);
    window.y.dilation = keys.integer("dilation_y", dilation, limits::extent);
    window.x.dilation = keys.integer("dilation_x", dilation, limits::extent);
    const std::optional<Margins> pads = read_margins(layer, "pads");
    if (pads && (keys.has("pad") || keys.has("padding"))) {
        layer.fail("pads", "has its padding twice", "keep pads, or else pad and padding");
    }
    for (Slide* slide : {&window.y, &window.x}) {
        if (slide->taps == 1) slide->dilation = 1;
        if (!pads) pad_as_darknet(layer, *slide);
    }
    return pads ? with_padding(window, *pads) : window;
}

/// Whether the classes decide the number of filters, which the network's width must then leave alone.
bool gives_scores(const LayerContext& layer) {
    const auto is_among = [](const Section& section, std::string_view names) {
        return std::ranges::count(words_of(names), section.name) > 0;
    };
    for (const Section& section : layer.later_sections()) {
        if (!is_among(section, "avgpool avg dropout"))
            return is_among(section, "yolo Gaussian_yolo region detection softmax soft");
    }
    return false;
}

/// Those of the layer that `share_index` names. The .weights file has nothing for this one.
Filters shared_filters(LayerContext& layer, const ParameterSpec& weights, bool normalised) {
    const int owner = layer.referred_layer("share_index");
    const Graph& graph = layer.graph();
    Filters filters;
    for (const Node& node : graph.nodes) {
        if (node.layers.front() != owner) continue;
        if (const auto* convolution = std::get_if<Convolution>(&node.op)) {
            filters = {.bias = convolution->bias.value_or(0), .weights = convolution->weights};
        }
        if (const auto* norm = std::get_if<BatchNorm>(&node.op)) filters.norm = *norm;
    }
    if (graph.layers[owner].kind != "convolutional" || filters.norm.has_value() != normalised ||
        graph.parameters[filters.weights].rows != weights.rows ||
        graph.parameters[filters.weights].columns != weights.columns) {
        layer.fail("share_index", fmt::format("cannot share the weights of layer {}", owner),
                   "name a [convolutional] with the same size, filters, input channels and batch_normalize");
    }
    return filters;
}

}  // namespace

ValueId convolutional(LayerContext& layer) {
    Keys& keys = layer.keys();
    int count = keys.integer("filters", 1, limits::channels);
    int groups = keys.integer("groups", 1, limits::channels);
    const bool across_batches = keys.flag("cbn");
    const bool normalised = keys.flag("batch_normalize") || across_batches;
    const Storage storage = keys.flag("flipped") ? Storage::transposed : Storage::as_declared;
    const Op activation = read_activation(layer, "logistic");
    keys.refuse("xnor binary bin_output coordconv sway rotate stretch stretch_sway");
    keys.ignore("assisted_excitation grad_centr reverse dot angle");
    Window window = read_window(layer);
    const Antialiasing antialiasing(keys, window);

    const int channels = layer.shape(layer.input()).channels;
    if (layer.proportions().width_multiple != 1 && !gives_scores(layer)) {
        const bool is_depthwise = groups > 1 && groups == count;
        count = is_depthwise ? channels : layer.proportions().filters(count);
        if (is_depthwise) groups = channels;
    }
    if (channels % groups != 0 || count % groups != 0) {
        layer.fail("groups",
                   fmt::format("has groups={}, with {} input channels and {} filters", groups, channels, count),
                   "use a number of groups that divides both");
    }
    const ParameterSpec weights{
        .rows = count, .columns = int64_t{channels / groups} * window.taps(), .storage = storage};
    const Filters filters = keys.has("share_index") ? shared_filters(layer, weights, normalised)
                                                    : declare_filters(layer, weights, normalised);
    const ValueId sums = convolve(layer, layer.input(), filters, window, groups);
    return antialiasing.blur(layer, layer.emit(activation, {sums}));
}

}  // namespace dusknet::layers
