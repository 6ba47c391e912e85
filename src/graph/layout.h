#pragma once

#include "graph/graph.h"

namespace dusknet {

/// Makes every value but the input NHWC. Only an Affine op then reads the input: the network's own if it
/// starts with one, else one that changes nothing but the layout.
Graph to_nhwc(Graph graph);

}  // namespace dusknet
