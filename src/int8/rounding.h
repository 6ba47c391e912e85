#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace dusknet {

// Where a quantized network rounds its activations to bytes.

enum class Rounding {
    between_kernels,  // only where a tensor goes to memory: not before an activation or a sum that a kernel can fuse
    after_every_op    // as toolchains for integer hardware want it
};

/// Merges each batch norm into the convolution of its layer, and keeps every layer's output, even an unused one.
Graph with_folded_norms(Graph graph);

/// For each value, whether it is held in bytes if the convolutions of all layers but those `in_floats` take bytes.
std::vector<bool> rounded_values(const Graph& graph, const std::vector<bool>& in_floats, Rounding rounding);

/// The graph with a `Quantize` for each of those values that has one of `all_qparams`. Values get new ids.
Graph with_rounding(const Graph& graph, const std::vector<std::optional<QuantParams>>& all_qparams,
                    const std::vector<bool>& in_floats, Rounding rounding);

}  // namespace dusknet
