#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId activation(LayerContext& layer) { return layer.emit(read_activation(layer, "linear"), {layer.input()}); }

}  // namespace dusknet::layers
