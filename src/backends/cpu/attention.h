#pragma once

#include "backends/cpu/machine.h"
#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// `shape` is that of the op's input or output.
Kernel attention_kernel(const Attention& op, Shape shape, const Machine& machine);
Kernel attention_kernel(const AttentionGradient& op, Shape shape, const Machine& machine);

}  // namespace dusknet::cpu
