#pragma once

#include "backends/backend.h"
#include "backends/cpu/convolution/convolution.h"

namespace dusknet::cpu {

/// The default backend: fused ops on NHWC tensors, in vector kernels that a cost model picks by shape.
std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& thread_pool);

/// As `compile`, with `pick` in place of the cost model, so that every candidate can be tested and timed.
std::unique_ptr<Program> compile_with(const Picker& pick, const Graph& graph, const Parameters& parameters,
                                      const CompileOptions& options, ThreadPool& thread_pool);

std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, ParameterStore& store,
                                                  const TrainingOptions& options, ThreadPool& thread_pool);

std::unique_ptr<TrainingProgram> compile_training_with(const Picker& pick, const Graph& graph, ParameterStore& store,
                                                       const TrainingOptions& options, ThreadPool& thread_pool);

/// The kernel for one node of a forward pass.
Kernel choose_kernel(const Op& op, const Operands& operands, const Machine& machine, const Picker& pick);

}  // namespace dusknet::cpu
