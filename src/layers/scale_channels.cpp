#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// An earlier output times the previous one, which has a factor for each channel or, with `scale_wh`, for each pixel.
/// With `broadcast` it may have any extents of 1.
ValueId scale_channels(LayerContext& layer) {
    const bool per_pixel = layer.keys().flag("scale_wh");
    const Op activation = read_activation(layer, "linear");
    const ValueId source = layer.source("from");
    const Shape shape = layer.shape(source);
    Shape factors = per_pixel ? Shape{1, shape.height, shape.width} : Shape{shape.channels, 1, 1};
    if (layer.keys().flag("broadcast")) factors = layer.shape(layer.input());
    return layer.emit(activation, {scale_by_input(layer, source, factors)});
}

}  // namespace dusknet::layers
