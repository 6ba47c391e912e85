#pragma once

#include "backends/backend.h"

namespace dusknet::blas {

/// im2col + OpenBLAS on planar tensors, with nothing fused: short, obviously right, and the oracle for the others.
std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& thread_pool);

std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, ParameterStore& store,
                                                  const TrainingOptions& options, ThreadPool& thread_pool);

}  // namespace dusknet::blas
