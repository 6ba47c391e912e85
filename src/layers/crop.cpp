#include "layers/registry.h"

namespace dusknet::layers {

/// Takes the centre, and maps 0..1 to -1..1: a crop to the same size still changes the values.
ValueId crop(LayerContext& layer) {
    Keys& keys = layer.keys();
    const Size size{keys.integer("crop_width", 1, limits::input_side),
                    keys.integer("crop_height", 1, limits::input_side)};
    const Affine adjustment = keys.flag("noadjust") ? Affine{} : Affine{.factor = 2, .offset = -1};
    keys.ignore("flip angle saturation exposure shift");

    const Shape input = layer.shape(layer.input());
    if (size.width > input.width || size.height > input.height) {
        layer.fail("crop_width", "cannot take " + to_string(size) + " from " + to_string(input.size()),
                   "make crop_width and crop_height no larger than the input");
    }
    layer.fix_size();
    const Slice centre{.shape = {input.channels, size.height, size.width},
                       .y = {.first = (input.height - size.height) / 2},
                       .x = {.first = (input.width - size.width) / 2}};
    return layer.emit(adjustment, {layer.emit(centre, {layer.input()})});
}

}  // namespace dusknet::layers
