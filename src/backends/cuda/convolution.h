#pragma once

#include "backends/cuda/routine.h"

namespace dusknet::cuda {

/// The best of a direct kernel, im2col with cuBLAS, and each of cuDNN's algorithms.
Routine convolution_routine(const FusedConvolution& op, const Workshop& shop);

Routine convolution_routine(const LocalConvolution& op, const Workshop& shop);

}  // namespace dusknet::cuda
