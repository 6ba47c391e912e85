#pragma once

#include <functional>
#include <optional>
#include <string>

#include "backends/cpu/machine.h"
#include "backends/kernel.h"
#include "graph/ops.h"

namespace dusknet::cpu {

/// Shares out the pixels of a light job on a tensor of `shape`: `body(call, pixels, worker)`.
Kernel kernel_over_pixels(std::string name, Shape shape, const Machine& machine,
                          const std::function<void(const Call&, Range, int)>& body);

/// The vector kernel for any op but a convolution, if it is common enough to have one.
std::optional<Kernel> pixelwise_kernel(const Op& op, const Operands& operands, const Machine& machine);

}  // namespace dusknet::cpu
