#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId local_avgpool(LayerContext& layer) {
    ValueId input = layer.input();
    const Window written = read_pool_window(layer);
    Window window = with_ceiling(layer, written);
    if (layer.keys().flag("count_padding")) {  // but not what `ceil` adds
        const auto& [y, x] = written;
        input = pad_with_zeros(layer, input, {y.before, x.before, y.after, x.after});
        window.y = {.taps = y.taps, .stride = y.stride, .after = window.y.after - y.after};
        window.x = {.taps = x.taps, .stride = x.stride, .after = window.x.after - x.after};
    }
    return layer.emit(Pool{Pool::Kind::mean, window}, {input});
}

}  // namespace dusknet::layers
