#pragma once

#include "backends/cpu/convolution.h"

namespace dusknet::cpu {

/// Takes a few rows at a time through all the links, so that what lies between them never leaves the nearest cache.
Kernel chain_kernel(const Chain& op, const Operands& operands, const Machine& machine, const Picker& pick);

}  // namespace dusknet::cpu
