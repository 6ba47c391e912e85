#pragma once

#include <optional>

#include "backends/cpu/machine.h"
#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// The vector kernel for an op without weights, if it is common enough to have one.
std::optional<Kernel> pixelwise_kernel(const Op& op, const Operands& operands, const Machine& machine);

}  // namespace dusknet::cpu
