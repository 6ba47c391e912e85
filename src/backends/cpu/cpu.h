#pragma once

#include "backends/backend.h"
#include "backends/cpu/convolution.h"

namespace dusknet::cpu {

/// The default backend: fused ops on interleaved tensors, in vector kernels that a cost model picks by shape.
std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 Team& team);

/// As `compile`, with `pick` in place of the cost model, so that every candidate can be tested and timed.
std::unique_ptr<Program> compile_with(const Picker& pick, const Graph& graph, const Parameters& parameters,
                                      const CompileOptions& options, Team& team);

}  // namespace dusknet::cpu
