#pragma once

#include "graph/graph.h"

namespace dusknet {

// Passes keep every value's id. They never fuse across one of the graph's outputs, nor across a value that has a
// second reader.

/// Merges each batch norm into the convolution that feeds it.
Graph fuse_batch_norms(Graph graph);

/// Merges into each convolution all that `Fused` can hold, and into each remaining sum its activation.
Graph fuse(Graph graph);

/// Makes a `Chain` of each run of small grouped and 1x1 convolutions, which move more memory than they compute.
Graph chain_light_convolutions(const Graph& graph, int threads);

/// Drops the nodes that no output depends on.
Graph prune(Graph graph);

}  // namespace dusknet
