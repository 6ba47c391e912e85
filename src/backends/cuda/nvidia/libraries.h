#pragma once

#include "backends/cuda/device.h"
#include "backends/cuda/nvidia/runtime.h"

struct cublasContext;
struct cudnnContext;

namespace dusknet::cuda {

/// cuBLAS on one stream.
class Cublas {
public:
    /// Finds its functions, which needs no GPU.
    static void load();

    Cublas(const Device& device, cudaStream_t stream);

    void multiply(const MatrixProduct& product) const;

private:
    Memory workspace_;
    Owned<cublasContext*> handle_;
};

/// cuDNN on one stream. In a build without it, it offers no algorithm.
class Cudnn {
public:
    /// Finds its functions and checks its version, which needs no GPU.
    static void load();

    explicit Cudnn(cudaStream_t stream);

    std::vector<LibraryAlgorithm> algorithms_for(const LibraryConvolution& convolution) const;
    void convolve(const LibraryConvolution& convolution, const LibraryAlgorithm& algorithm, std::byte* workspace) const;

private:
    Owned<cudnnContext*> handle_;
};

}  // namespace dusknet::cuda
