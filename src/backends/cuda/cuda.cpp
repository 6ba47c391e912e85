// The only source outside nvidia/ that differs in a CUDA build.

#include "backends/cuda/cuda.h"

#include "core/error.h"

namespace dusknet::cuda {

#ifndef DUSKNET_CUDA
std::shared_ptr<const Device> open_gpu(int /*index*/) {
    throw Error("this build has no backend 'cuda'", "build it with `make GPU=1`, or use the cpu backend");
}
#endif

std::unique_ptr<Program> compile(const Graph& graph, const Parameters& parameters, const CompileOptions& options,
                                 ThreadPool& /*thread_pool*/) {
    const Tuning by_time{[](const std::string& /*name*/, double ms) { return ms; }};
    return compile_for(open_gpu(options.gpu.index), graph, parameters, options, by_time);
}

}  // namespace dusknet::cuda
