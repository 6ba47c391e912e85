#pragma once

#include <optional>

#include "core/error.h"
#include "core/shape.h"
#include "formats/cfg/cfg.h"
#include "graph/graph.h"

namespace dusknet {

/// The size at which a network runs when a user has asked for one.
struct InputSize {
    Size size;
    std::optional<Diagnostic> note;  // if it is not the one that was asked for
};

/// A head spreads its cells evenly over the input, so its boxes are shifted unless the strides divide the input. Each
/// side of `wanted` that would shift them, or at which the layers do not fit, is rounded to the nearest that does not.
/// A side that the cfg has itself stays, and so does any size for a network whose results do not depend on a grid.
InputSize round_to_strides(const Cfg& cfg, Size wanted);

/// Whether the cells of every head account for the whole input, so that no box is shifted.
bool strides_divide_input(const Graph& graph);

}  // namespace dusknet
