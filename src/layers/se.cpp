#include <algorithm>

#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

/// Declares its arrays as a 1x1 [convolutional] does, so that one .weights file fits both spellings of the block.
ValueId dense(LayerContext& layer, ValueId input, int outputs, Activation activation) {
    Filters filters{.bias = layer.declare(ParameterRole::bias, outputs)};
    filters.weights = layer.declare(ParameterRole::weights, outputs, layer.shape(input).channels);
    return layer.emit(Activate{activation}, {convolve(layer, input, filters, Window{})});
}

}  // namespace

/// Squeeze and excitation: each channel is scaled by a gate that is computed from the means of all of them.
ValueId se(LayerContext& layer) {
    const int ratio = layer.keys().integer("ratio", 16, limits::channels);
    const ValueId input = layer.input();
    const int channels = layer.shape(input).channels;
    const ValueId hidden = dense(layer, global_mean(layer, input), std::max(1, channels / ratio), Activation::relu);
    return layer.emit(Multiply{}, {input, dense(layer, hidden, channels, Activation::logistic)});
}

}  // namespace dusknet::layers
