#include "layers/registry.h"

namespace dusknet::layers {

ValueId empty(LayerContext& layer) { return layer.input(); }

}  // namespace dusknet::layers
