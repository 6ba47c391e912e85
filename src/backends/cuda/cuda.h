#pragma once

#include "backends/backend.h"

namespace dusknet::cuda {

class Device;
struct Tuning;

/// Throws an Error that says why, if it cannot be used.
std::shared_ptr<const Device> open_device(const GpuOptions& options);

/// Defined only in a CUDA build.
std::shared_ptr<const Device> open_gpu(int index);

/// The program's runners are `DeviceRunner`s.
std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 Team& team);

std::unique_ptr<Program> compile_for(std::shared_ptr<const Device> device, const Graph& graph,
                                     const Parameters& parameters, const GpuOptions& options, const Tuning& tuning);

}  // namespace dusknet::cuda
