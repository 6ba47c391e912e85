#include "backends/cuda/kernels/decoding.h"
#include "backends/cuda/nvidia/runtime.h"

namespace dusknet::cuda {
namespace {

constexpr unsigned block = 128;

template <class Body>
__global__ void __launch_bounds__(block) run_threads(const Body body, unsigned threads) {
    const unsigned thread = blockIdx.x * block + threadIdx.x;
    if (thread < threads) body(static_cast<int>(thread));
}

template <class Body>
void launch_body(const Body& body, unsigned threads, cudaStream_t stream) {
    static_assert(std::is_trivially_copyable_v<Body>);
    run_threads<<<divide_up(threads, block), block, 0, stream>>>(body, threads);
}

void launch_body(const DecodeBoxes& job, unsigned threads, cudaStream_t stream) {
    with_decoder(job, [&](const auto& body) { launch_body(body, threads, stream); });
}

}  // namespace

cudaError_t launch_kernel(const DeviceKernel& kernel, int threads, cudaStream_t stream) {
    std::visit([&](const auto& body) { launch_body(body, threads, stream); }, kernel);
    return cudaGetLastError();
}

}  // namespace dusknet::cuda
