#pragma once

#include <memory>

#include "backends/cuda/emulator.h"

namespace dusknet::testing {

using cuda::tests_real_gpu;

/// The real GPU, or else the emulator with a plain convolution that stands in for cuDNN, and holds its callers to the
/// rules.
std::shared_ptr<const cuda::Device> test_device();

}  // namespace dusknet::testing
