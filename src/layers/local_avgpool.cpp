#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId local_avgpool(LayerContext& layer) {
    return layer.emit(Pool{Pool::Kind::mean, read_pool_window(layer.keys())}, {layer.input()});
}

}  // namespace dusknet::layers
