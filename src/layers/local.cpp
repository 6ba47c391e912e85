#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {

ValueId local(LayerContext& layer) {
    Keys& keys = layer.keys();
    const int filters = keys.integer("filters", 1, limits::channels);
    Slide slide{.taps = keys.integer("size", 1, limits::extent), .stride = keys.integer("stride", 1, limits::extent)};
    if (keys.flag("pad")) {
        slide.before = slide.taps / 2;
        slide.after = slide.taps - 1 - slide.before;
    }
    const Op activation = read_activation(layer, "logistic");

    const Shape input = layer.shape(layer.input());
    const int64_t pixels = int64_t{slide.outputs(input.height)} * slide.outputs(input.width);
    LocalConvolution convolution{.filters = filters, .window = Window::square(slide)};
    convolution.bias = layer.declare(ParameterRole::bias, filters, pixels);
    convolution.weights =
        layer.declare(ParameterRole::weights, pixels * filters, int64_t{input.channels} * convolution.window.taps());
    layer.fix_size();
    return layer.emit(activation, {layer.emit(convolution, {layer.input()})});
}

}  // namespace dusknet::layers
