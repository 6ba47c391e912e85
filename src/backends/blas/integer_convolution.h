#pragma once

#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::blas {

/// A convolution of whole weights with an input that lies on `qparams`, as plain sums of integers. It is the oracle for
/// the vector kernels.
Kernel integer_convolution_kernel(const Convolution& op, QuantParams qparams, const Operands& operands);

}  // namespace dusknet::blas
