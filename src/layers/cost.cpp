#include "layers/registry.h"

namespace dusknet::layers {

/// A classifier's loss, which only training uses.
ValueId cost(LayerContext& layer) {
    layer.keys().ignore("type scale ratio noobj thresh");
    return layer.input();
}

}  // namespace dusknet::layers
