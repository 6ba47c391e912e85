#pragma once

#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet {

/// Any unfused op but a convolution, in scalar loops that work in either layout. These are the oracle for the vector
/// kernels, and serve as they are for the ops that are too rare to have one.
Kernel plain_kernel(const Op& op, const Operands& operands);

}  // namespace dusknet
