#pragma once

#include "graph/graph.h"

namespace dusknet {

// Passes keep every value's id. They never fuse across one of the graph's outputs, nor across a value that has a
// second reader.

/// Folds each batch norm into the convolution that feeds it. Nothing is lowered.
Graph fuse_batch_norms(Graph graph);

/// Lowers each Convolution to a FusedConvolution and each Add to a FusedAdd, which take in all that they can hold.
Graph fuse(Graph graph);

/// Whether an op is element-wise and simple enough to read and write either floats or bytes.
bool converts_as_it_goes(const Graph& graph, const Node& node);

/// Lets each such op write the bytes of the `Quantize` that follows it. Where those would only be turned back into
/// floats, the `Quantize` writes floats instead.
Graph fuse_rounding(Graph graph);

/// Makes a `Chain` of each run of small grouped and 1x1 convolutions, which move more memory than they compute.
Graph chain_light_convolutions(const Graph& graph, int threads);

/// Drops the nodes that no output depends on.
Graph prune(Graph graph);

}  // namespace dusknet
