#pragma once

#include <cstddef>
#include <span>

#include "graph/fold.h"

namespace dusknet::cpu {

/// Lays filters side by side, so that a vector holds one element of each: element e of the i-th of `filters` goes to
/// `target[positions[e] + i]`.
void pack_filters(const FoldedWeights& weights, Range filters, std::span<const ptrdiff_t> positions, float* target);

/// Copies the biases of `filters` to `target`.
void pack_bias(const FoldedWeights& weights, Range filters, float* target);

}  // namespace dusknet::cpu
