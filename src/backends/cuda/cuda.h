#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backends/backend.h"

namespace dusknet::cuda {

class Device;

/// Throws an Error that says why, if that GPU cannot be used or the build has no CUDA.
std::shared_ptr<const Device> open_gpu(int index);

std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& thread_pool);

/// How each convolution's kernel is chosen.
struct Tuning {
    /// The cost of a kernel that took `ms`; the lowest wins. If empty, nothing is timed and a fixed rule chooses.
    std::function<double(const std::string& name, double ms)> cost;
    size_t most_workspace_bytes = size_t{128} << 20;  // for im2col's patches, attention's logits, or cuDNN
};

std::unique_ptr<Program> compile_for(std::shared_ptr<const Device> device, const Graph& graph,
                                     const Parameters& parameters, const CompileOptions& options, const Tuning& tuning);

}  // namespace dusknet::cuda
