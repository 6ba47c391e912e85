#include "layers/registry.h"

namespace dusknet::layers {

ValueId dropout(LayerContext& layer) {
    layer.keys().ignore("probability dropblock dropblock_size_rel dropblock_size_abs");
    return layer.input();
}

}  // namespace dusknet::layers
