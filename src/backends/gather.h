#pragma once

#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet {

// Ops that only move elements, as look-ups in a table that is made once.

Kernel gather_kernel(const Slice& op, const Operands& operands);
Kernel gather_kernel(const Pad& op, const Operands& operands);
Kernel gather_kernel(const Permute& op, const Operands& operands);

}  // namespace dusknet
