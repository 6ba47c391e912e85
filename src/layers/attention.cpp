#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "layers/registry.h"

namespace dusknet::layers {

/// Self-attention among pixels. The layer before it makes the queries, keys and values.
ValueId attention(LayerContext& layer) {
    Keys& keys = layer.keys();
    const int channels = layer.shape(layer.input()).channels;
    Attention op{.heads = keys.integer("heads", 1, limits::channels),
                 .areas = keys.integer("areas", 1, limits::channels)};
    op.key_size = keys.integer("key_size", std::max(1, channels / op.heads / 3), limits::channels);
    op.value_size = channels / op.heads - 2 * op.key_size;
    op.scale = keys.real("scale", 1 / std::sqrt(static_cast<float>(op.key_size)));
    if (channels % op.heads != 0 || op.value_size < 1) {
        layer.fail(
            "heads",
            fmt::format("cannot cut {} channels into heads={} with key_size={}", channels, op.heads, op.key_size),
            "give each head twice key_size channels, and then those of its values");
    }
    return layer.emit(op, {layer.input()});
}

}  // namespace dusknet::layers
