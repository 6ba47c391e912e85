#include "layers/registry.h"

namespace dusknet::layers {

/// Repeats pixels or, with a negative stride, sums blocks of them.
ValueId upsample(LayerContext& layer) {
    const int stride = layer.keys().integer("stride", 2, {-limits::extent.high, limits::extent.high});
    const float scale = layer.keys().real("scale", 1);
    if (stride == 0) layer.fail("stride", "cannot have stride=0", "use the factor by which to enlarge, such as 2");
    if (stride > 0) return layer.emit(Upsample{stride}, {layer.emit(Affine{.factor = scale}, {layer.input()})});

    const Window block = Window::square({.taps = -stride, .stride = -stride});
    const ValueId means = layer.emit(Pool{Pool::Kind::mean, block}, {layer.input()});
    return layer.emit(Affine{.factor = scale * static_cast<float>(block.taps())}, {means});
}

}  // namespace dusknet::layers
