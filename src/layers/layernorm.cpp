#include "layers/registry.h"

namespace dusknet::layers {

ValueId layernorm(LayerContext& layer) {
    const int channels = layer.shape(layer.input()).channels;
    const LayerNorm op{.epsilon = layer.keys().positive_real("epsilon", LayerNorm{}.epsilon),
                       .bias = layer.declare(ParameterRole::bias, channels),
                       .scale = layer.declare(ParameterRole::scale, channels)};
    return layer.emit(op, {layer.input()});
}

}  // namespace dusknet::layers
