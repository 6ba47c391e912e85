#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId pad(LayerContext& layer) {
    layer.keys().require("pads");
    return pad_with_zeros(layer, layer.input(), read_margins(layer, "pads").value_or(Margins{}));
}

}  // namespace dusknet::layers
