#pragma once

#include <functional>

#include "graph/graph.h"

namespace dusknet {

/// Whether a backend would run a convolution in integers, were its `int8` grids and its input as given.
using RunsInIntegers = std::function<bool(const FusedConvolution& op, const TensorType& input)>;

/// Stores as bytes what lies on a grid, in a graph that has been fused and is NHWC. These ops take bytes:
///
///   - convolutions with whole weights, if `runs_in_integers` agrees
///   - Quantize, Affine, Activate, FusedAdd, Multiply by one gate for each channel, and the mean of a whole image
///   - max pools, upsampling, and slices and concats that keep words whole
///
/// The others get a copy as floats. A value's id stays with its floats, which are made only if something reads them.
Graph store_as_bytes(Graph graph, const RunsInIntegers& runs_in_integers);

}  // namespace dusknet
