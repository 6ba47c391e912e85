#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId avgpool(LayerContext& layer) { return global_mean(layer, layer.input()); }

}  // namespace dusknet::layers
