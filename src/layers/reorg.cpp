#include <fmt/core.h>

#include <algorithm>

#include "layers/registry.h"

namespace dusknet::layers {
namespace {

enum class Basis { input, output };

Shape shuffled_shape(LayerContext& layer, Shape input, int stride, bool reverse) {
    if (reverse) {
        if (std::max(input.height, input.width) > limits::layer_side / stride)
            layer.misfit("gives too large an output");
        return {input.channels / (stride * stride), input.height * stride, input.width * stride};
    }
    if (input.height % stride != 0 || input.width % stride != 0) {
        layer.misfit(fmt::format("does not fit: stride={} does not divide {}", stride, to_string(input.size())));
    }
    return {input.channels * stride * stride, input.height / stride, input.width / stride};
}

/// The sections gather [c][y][dy][x][dx] into [dy][dx][c][y][x], or the reverse. They differ in which of their two
/// shapes gives the extents of c, y and x.
ValueId shuffle(LayerContext& layer, Basis basis, bool reverse) {
    const int stride = layer.keys().integer("stride", 1, limits::extent);
    layer.keys().refuse("flatten extra");
    if (stride == 1) return layer.input();

    const Shape input = layer.shape(layer.input());
    const Shape output = shuffled_shape(layer, input, stride, reverse);
    const auto [channels, height, width] = basis == Basis::input ? input : output;
    const int block = stride * stride;
    if (channels % block != 0 || output.count() != input.count()) {
        layer.fail("stride", fmt::format("with stride={} cannot rearrange {} channels", stride, input.channels),
                   fmt::format("give it a multiple of {}", basis == Basis::input ? block : int64_t{block} * block));
    }
    const int depth = channels / block;
    return layer.emit(reverse ? Permute{output, {stride, stride, depth, height, width}, {2, 3, 0, 4, 1}}
                              : Permute{output, {depth, height, stride, width, stride}, {2, 4, 0, 1, 3}},
                      {layer.input()});
}

}  // namespace

/// Not a space-to-depth, although it gives that shape: YOLOv2's weights were trained with this order.
ValueId reorg(LayerContext& layer) { return shuffle(layer, Basis::input, layer.keys().flag("reverse")); }

ValueId reorg3d(LayerContext& layer) { return shuffle(layer, Basis::output, layer.keys().flag("reverse")); }

ValueId space_to_depth(LayerContext& layer) { return shuffle(layer, Basis::output, false); }

ValueId depth_to_space(LayerContext& layer) { return shuffle(layer, Basis::input, true); }

}  // namespace dusknet::layers
