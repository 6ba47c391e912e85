#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"
#include "graph/ops.h"

namespace dusknet {

// Ops that only move elements, as look-ups in a table that is made once.

/// For each output element in planar order, the offset of its source from the input's first element.
using Sources = std::vector<int32_t>;
constexpr int32_t no_source = -1;

Sources sources_of(const Slice& op, ConstView input);
Sources sources_of(const Pad& op, ConstView input);
Sources sources_of(const Permute& op, ConstView input);

}  // namespace dusknet
