// The only source outside nvidia/ that differs in a CUDA build.

#include "backends/cuda/cuda.h"
#include "backends/cuda/emulator.h"

namespace dusknet::cuda {

std::shared_ptr<const Device> open_device(const GpuOptions& options) {
    if (options.emulated) return std::make_shared<EmulatedDevice>();
#ifdef DUSKNET_CUDA
    return open_gpu(options.index);
#else
    throw Error("this build has no backend 'cuda'", "build it with `make GPU=1`, or use the cpu backend");
#endif
}

}  // namespace dusknet::cuda
