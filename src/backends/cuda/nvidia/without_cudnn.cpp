#include "backends/cuda/nvidia/libraries.h"

namespace dusknet::cuda {

void Cudnn::load() {}

Cudnn::Cudnn(cudaStream_t /*stream*/) {}

std::vector<LibraryAlgorithm> Cudnn::algorithms_for(const LibraryConvolution& /*convolution*/) const { return {}; }

void Cudnn::convolve(const LibraryConvolution& /*convolution*/, const LibraryAlgorithm& /*algorithm*/,
                     std::byte* /*workspace*/) const {
    throw Declined("this build has no cuDNN");
}

}  // namespace dusknet::cuda
