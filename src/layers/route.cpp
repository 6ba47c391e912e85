#include <fmt/core.h>

#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// Joins earlier outputs along their channels. With groups, it takes one equal share of each.
ValueId route(LayerContext& layer) {
    const int groups = layer.keys().integer("groups", 1, limits::channels);
    const int group = layer.keys().integer("group_id", 0, {0, groups - 1});
    std::vector<ValueId> parts = layer.sources("layers");
    for (ValueId& part : parts) {
        const int channels = layer.shape(part).channels;
        if (channels % groups != 0) {
            layer.fail("groups", fmt::format("cannot cut {} channels into groups={}", channels, groups),
                       "use a number that divides the channels of each layer");
        }
        part = take_channels(layer, part, channels / groups * group, channels / groups);
    }
    return layer.emit(Concat{}, parts);
}

}  // namespace dusknet::layers
