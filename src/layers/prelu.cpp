#include "layers/registry.h"

namespace dusknet::layers {

/// A leaky ReLU with any slope, or with a learned one for each channel.
ValueId prelu(LayerContext& layer) {
    const ValueId input = layer.input();
    if (!layer.keys().has("slope")) {
        layer.training().initial_mean = 0.25F;
        layer.training().initial_radius = 0;
        return layer.emit(Prelu{.slopes = layer.declare(ParameterRole::weights, layer.shape(input).channels)}, {input});
    }
    return layer.emit(Prelu{layer.keys().real("slope", 0)}, {input});
}

}  // namespace dusknet::layers
