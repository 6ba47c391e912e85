#pragma once

#include <span>

#include "export/builder.h"
#include "export/onnx.h"
#include "graph/graph.h"

namespace dusknet {

/// Decodes the graph's heads into the file's outputs, given a symbol for each value. Boxes are in the order of head,
/// row, column and anchor.
void write_heads(OnnxBuilder& builder, const Graph& graph, std::span<const Symbol> symbols);

/// The one output that the programs of another publisher expect. Throws if their head has another form.
void write_heads_as(OnnxLayout layout, OnnxBuilder& builder, const Graph& graph, std::span<const Symbol> symbols);

/// Whether Ultralytics' layout is then that of a network without NMS.
inline bool is_end_to_end(const Graph& graph) { return graph.selection.max_overlap == 1.0F; }

}  // namespace dusknet
