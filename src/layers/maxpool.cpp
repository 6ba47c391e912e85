#include <fmt/core.h>

#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

/// Output channel g is the maximum of the input channels g, g + `outputs`, g + 2 * `outputs` and so on.
ValueId pool_channels(LayerContext& layer, int outputs) {
    ValueId value = layer.input();
    const Shape input = layer.shape(value);
    if (outputs > input.channels) {
        layer.fail("out_channels", fmt::format("has only {} input channels", input.channels), "use fewer out_channels");
    }
    if (const int rest = input.channels % outputs; rest != 0) {  // fill the last round with repeats from the first
        value = layer.emit(Concat{}, {value, take_channels(layer, value, rest, outputs - rest)});
    }
    const Shape output{outputs, input.height, input.width};
    const int rounds = layer.shape(value).channels / outputs;
    value = layer.emit(Permute{.shape = {1, rounds, static_cast<int>(output.count())}}, {value});
    value = layer.emit(Pool{Pool::Kind::max, {.y = {.taps = rounds}}}, {value});
    return layer.emit(Permute{.shape = output}, {value});
}

}  // namespace

ValueId maxpool(LayerContext& layer) {
    Keys& keys = layer.keys();
    Window window = with_ceiling(layer, read_pool_window(layer));
    if (keys.flag("global")) window = Window::covering(layer.shape(layer.input()));
    const Antialiasing antialiasing(keys, window);
    const int out_channels = keys.integer("out_channels", 1, limits::channels);
    keys.refuse("maxpool_zero_nonmax");
    const ValueId pooled = keys.flag("maxpool_depth") ? pool_channels(layer, out_channels)
                                                      : layer.emit(Pool{Pool::Kind::max, window}, {layer.input()});
    return antialiasing.blur(layer, pooled);
}

}  // namespace dusknet::layers
