#pragma once

#include <optional>
#include <vector>

#include "formats/cfg/cfg.h"
#include "graph/graph.h"
#include "layers/net.h"

namespace dusknet {

/// What a cfg's layers come to at one size. The graph is of use only if there are no errors.
struct Lowering {
    Graph graph;
    Proportions proportions;
    int tile_size = 0;
    std::optional<int> fixed_size_layer;  // one that is made for this input size alone
    std::vector<Diagnostic> errors;
    std::optional<size_t> misfit;  // the first of the errors that another size might cure
    std::vector<Diagnostic> warnings;
    std::vector<Diagnostic> training_errors;  // these do not stand in the way of inference
};

/// Carries on after an error, to find the others that do not follow from it. `size` is the cfg's unless given.
Lowering lower_layers(const Cfg& cfg, std::optional<Size> size = {});

/// The nearest size below `size` and the nearest above at which the layers fit together, where there are any.
std::vector<Size> nearest_fitting_sizes(const Cfg& cfg, Size size);

}  // namespace dusknet
