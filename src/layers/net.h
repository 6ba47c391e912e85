#pragma once

#include <string_view>

#include "core/preprocessing.h"
#include "formats/cfg/keys.h"
#include "graph/selection.h"

namespace dusknet {

/// What `[net]` tells every layer, so that one cfg describes a family of networks.
struct Proportions {
    float width_multiple = 1;
    float depth_multiple = 1;
    std::string_view block_activation = "swish";

    /// Rounded up to a multiple of 8, unless the width is 1.
    int filters(int written) const;

    /// Rounded, and at least 1. A single unit stays single.
    int repeats(int written) const;
};

/// The part of `[net]` that inference depends on.
struct NetSettings {
    Shape input;
    Proportions proportions;
    Preprocessing preprocessing;
    bool states_fit = false;  // or else a network without a head is taken for a classifier, and crops
    Selection selection;
    int tile_size = 0;  // of the tiles to detect in; 0 for none
};

NetSettings read_net(Keys& keys);

}  // namespace dusknet
