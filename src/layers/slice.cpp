#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// Drops the margins, and then keeps the first pixel of each stride.
ValueId slice(LayerContext& layer) {
    const auto [top, left, bottom, right] = read_margins(layer, "margins").value_or(Margins{});
    const auto [y, x] = with_strides(layer.keys(), Window{});
    const Shape input = layer.shape(layer.input());
    const Size inside{input.width - left - right, input.height - top - bottom};
    if (inside.width < 1 || inside.height < 1) {
        layer.misfit("has margins that leave nothing of " + to_string(input.size()), "use smaller margins");
    }
    const Slice op{.shape = {input.channels, y.outputs(inside.height), x.outputs(inside.width)},
                   .y = {top, y.stride},
                   .x = {left, x.stride}};
    return layer.emit(op, {layer.input()});
}

}  // namespace dusknet::layers
