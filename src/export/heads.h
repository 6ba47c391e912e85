#pragma once

#include <span>

#include "export/builder.h"
#include "graph/graph.h"

namespace dusknet {

/// Decodes the graph's heads into the file's outputs, given a symbol for each value. Boxes are in the order of head,
/// row, column and anchor.
void write_heads(OnnxBuilder& builder, const Graph& graph, std::span<const Symbol> symbols);

}  // namespace dusknet
