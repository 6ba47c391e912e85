#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// A convolution whose window covers its input.
ValueId connected(LayerContext& layer) {
    const int outputs = layer.keys().integer("output", 1, limits::channels);
    const bool normalised = layer.keys().flag("batch_normalize");
    const Op activation = read_activation(layer, "logistic");
    const Shape input = layer.shape(layer.input());
    if (input.pixels() > 1) layer.fix_size();

    Filters filters{.bias = layer.declare(ParameterRole::bias, outputs)};
    filters.weights = layer.declare(ParameterRole::weights, outputs, input.count(), Storage::transposed_if_ancient);
    if (normalised) filters.norm = declare_norm(layer, filters.bias);
    return layer.emit(activation, {convolve(layer, layer.input(), filters, Window::covering(input))});
}

}  // namespace dusknet::layers
