#include <fmt/core.h>

#include "layers/registry.h"

namespace dusknet::layers {

/// Deals the channels out: the first of each group, then the second of each, and so on.
ValueId channel_shuffle(LayerContext& layer) {
    const int groups = layer.keys().integer("groups", 2, limits::channels);
    const Shape shape = layer.shape(layer.input());
    if (shape.channels % groups != 0) {
        layer.fail("groups", fmt::format("cannot cut {} channels into groups={}", shape.channels, groups),
                   "use a number that divides the channels");
    }
    const Permute shuffle{shape, {groups, shape.channels / groups, shape.height, shape.width}, {1, 0, 2, 3}};
    return layer.emit(shuffle, {layer.input()});
}

}  // namespace dusknet::layers
