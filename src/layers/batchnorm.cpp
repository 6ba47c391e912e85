#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId batchnorm(LayerContext& layer) {
    const int channels = layer.shape(layer.input()).channels;
    const ParameterId bias = layer.declare(ParameterRole::bias, channels);
    return layer.emit(declare_norm(layer, bias), {layer.input()});
}

}  // namespace dusknet::layers
