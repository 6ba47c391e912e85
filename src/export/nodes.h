#pragma once

#include <vector>

#include "export/builder.h"
#include "graph/graph.h"

namespace dusknet {

/// Writes the graph's nodes, in which nothing but batch norms may be fused, and returns the symbol of each value.
std::vector<Symbol> write_nodes(const Graph& graph, const Parameters& parameters, const Symbol& input);

}  // namespace dusknet
