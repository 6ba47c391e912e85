#include "layers/registry.h"

namespace dusknet::layers {

ValueId affine(LayerContext& layer) {
    return layer.emit(Affine{layer.keys().real("scale", 1), layer.keys().real("offset", 0)}, {layer.input()});
}

}  // namespace dusknet::layers
