#pragma once

#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet {

/// Any unfused op but a convolution, on floats, in scalar loops that work in either layout. These are the oracle for
/// the vector kernels, and serve as they are for the ops that are too rare to have one.
Kernel plain_kernel(const Op& op, const Operands& operands);

/// Writes the matrix [channel][tap y][tap x][pixel] of what `window` sees at a run of output pixels.
void im2col(ConstView input, const Window& window, Range pixels, float* matrix);

}  // namespace dusknet
