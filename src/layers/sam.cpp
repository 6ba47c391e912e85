#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// Spatial attention: an earlier output times the previous one, element by element.
ValueId sam(LayerContext& layer) {
    const Op activation = read_activation(layer, "linear");
    const ValueId source = layer.source("from");
    return layer.emit(activation, {scale_by_input(layer, source, layer.shape(source))});
}

}  // namespace dusknet::layers
