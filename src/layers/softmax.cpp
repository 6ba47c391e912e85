#include "layers/registry.h"

namespace dusknet::layers {

ValueId softmax(LayerContext& layer) {
    Keys& keys = layer.keys();
    const Softmax op{keys.integer("groups", 1, limits::channels), keys.positive_real("temperature", 1)};
    keys.refuse("tree spatial");
    keys.ignore("noloss");
    return layer.emit(op, {layer.input()});
}

}  // namespace dusknet::layers
