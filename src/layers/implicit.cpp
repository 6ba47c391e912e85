#include "layers/registry.h"

namespace dusknet::layers {

/// A learned tensor, the same for every image.
ValueId implicit(LayerContext& layer) {
    const int filters = layer.keys().integer("filters", 128, limits::channels);
    const int atoms = layer.keys().integer("atoms", 1, limits::extent);
    layer.keys().ignore("mean std");
    return layer.emit(Constant{{filters, atoms, 1}, layer.declare(ParameterRole::weights, filters, atoms)}, {});
}

}  // namespace dusknet::layers
