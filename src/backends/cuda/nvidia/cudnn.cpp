#include <cudnn.h>
#include <fmt/core.h>

#include <array>
#include <utility>

#include "backends/cuda/nvidia/libraries.h"
#include "core/shared_library.h"

static_assert(CUDNN_MAJOR >= 9, "the cuda backend needs cuDNN 9");

namespace dusknet::cuda {
namespace {

struct CudnnFunctions {
    SharedLibrary library{fmt::format("libcudnn.so.{}", CUDNN_MAJOR), "the cuda backend cannot load cuDNN",
                          "add its folder to LD_LIBRARY_PATH, or build without CUDNN=1"};
    DUSKNET_MEMBER(library, cudnnGetVersion, version);
    DUSKNET_MEMBER(library, cudnnCnnVersionCheck, check_parts);
    DUSKNET_MEMBER(library, cudnnGetErrorString, describe);
    DUSKNET_MEMBER(library, cudnnCreate, create);
    DUSKNET_MEMBER(library, cudnnDestroy, destroy);
    DUSKNET_MEMBER(library, cudnnSetStream, set_stream);
    DUSKNET_MEMBER(library, cudnnCreateTensorDescriptor, create_tensor);
    DUSKNET_MEMBER(library, cudnnDestroyTensorDescriptor, destroy_tensor);
    DUSKNET_MEMBER(library, cudnnSetTensor4dDescriptor, set_tensor);
    DUSKNET_MEMBER(library, cudnnCreateFilterDescriptor, create_filter);
    DUSKNET_MEMBER(library, cudnnDestroyFilterDescriptor, destroy_filter);
    DUSKNET_MEMBER(library, cudnnSetFilter4dDescriptor, set_filter);
    DUSKNET_MEMBER(library, cudnnCreateConvolutionDescriptor, create_convolution);
    DUSKNET_MEMBER(library, cudnnDestroyConvolutionDescriptor, destroy_convolution);
    DUSKNET_MEMBER(library, cudnnSetConvolution2dDescriptor, set_convolution);
    DUSKNET_MEMBER(library, cudnnSetConvolutionGroupCount, set_groups);
    DUSKNET_MEMBER(library, cudnnSetConvolutionMathType, set_math);
    DUSKNET_MEMBER(library, cudnnCreateActivationDescriptor, create_activation);
    DUSKNET_MEMBER(library, cudnnDestroyActivationDescriptor, destroy_activation);
    DUSKNET_MEMBER(library, cudnnSetActivationDescriptor, set_activation);
    DUSKNET_MEMBER(library, cudnnGetConvolutionForwardWorkspaceSize, workspace_size);
    DUSKNET_MEMBER(library, cudnnConvolutionForward, forward);
    DUSKNET_MEMBER(library, cudnnConvolutionBiasActivationForward, fused_forward);
};

const CudnnFunctions& cudnn() {
    static const CudnnFunctions functions;
    return functions;
}

constexpr const char* repair = "install a whole cuDNN that suits this GPU and driver, or build without CUDNN=1";

/// Whether a status means only that an algorithm does not suit a convolution.
bool is_refusal(cudnnStatus_t status) {
    switch (status) {
        // These are filed under "not supported" too, but are faults of the installation.
        case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER:
        case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART:
        case CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH:
        case CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING:
        case CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE: return false;
        default: break;
    }
    const int category = CUDNN_STATUS_CATEGORY(status);
    return category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM;
}

void check(cudnnStatus_t status, std::string_view call) {
    if (status == CUDNN_STATUS_SUCCESS) return;
    if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) cuda::check(cudaErrorMemoryAllocation, call);
    throw Error(fmt::format("{} failed: {}", call, cudnn().describe(status)), repair);
}

/// An algorithm that was offered may still be refused when it runs, and its trial then passes it over.
void check_algorithm(cudnnStatus_t status, std::string_view call) {
    if (is_refusal(status)) throw Declined(fmt::format("{} failed: {}", call, cudnn().describe(status)), repair);
    check(status, call);
}

template <class Handle>
Owned<Handle> make(cudnnStatus_t (*create)(Handle*), cudnnStatus_t (*destroy)(Handle)) {
    return own<Handle>([&](Handle* made) { check(create(made), "cudnnCreate"); }, destroy);
}

cudnnDataType_t type_of(const DeviceView& view) { return view.half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT; }

Owned<cudnnTensorDescriptor_t> describe_tensor(const DeviceView& view) {
    auto tensor = make(cudnn().create_tensor, cudnn().destroy_tensor);
    const auto [channels, height, width] = view.shape;
    check(cudnn().set_tensor(tensor.get(), CUDNN_TENSOR_NHWC, type_of(view), view.images, channels, height, width),
          "cudnnSetTensor4dDescriptor");
    return tensor;
}

Owned<cudnnFilterDescriptor_t> describe_filter(const DeviceView& view) {
    auto filter = make(cudnn().create_filter, cudnn().destroy_filter);
    const auto [channels, height, width] = view.shape;
    check(cudnn().set_filter(filter.get(), type_of(view), CUDNN_TENSOR_NHWC, view.images, channels, height, width),
          "cudnnSetFilter4dDescriptor");
    return filter;
}

/// The sums are in 32 bits in both precisions. Every math type but FMA would let cuDNN round floats to TF32.
Owned<cudnnConvolutionDescriptor_t> describe_convolution(const LibraryConvolution& call) {
    auto convolution = make(cudnn().create_convolution, cudnn().destroy_convolution);
    const auto& [y, x] = call.window;
    check(cudnn().set_convolution(convolution.get(), y.before, x.before, y.stride, x.stride, y.dilation, x.dilation,
                                  CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "cudnnSetConvolution2dDescriptor");
    check(cudnn().set_groups(convolution.get(), call.groups), "cudnnSetConvolutionGroupCount");
    check(cudnn().set_math(convolution.get(), call.in.half ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH),
          "cudnnSetConvolutionMathType");
    return convolution;
}

Owned<cudnnActivationDescriptor_t> describe_activation(bool rectifies) {
    auto activation = make(cudnn().create_activation, cudnn().destroy_activation);
    check(cudnn().set_activation(activation.get(), rectifies ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                                 CUDNN_NOT_PROPAGATE_NAN, 0),
          "cudnnSetActivationDescriptor");
    return activation;
}

struct Descriptors {
    const LibraryConvolution& call;
    Owned<cudnnTensorDescriptor_t> in = describe_tensor(call.in);
    Owned<cudnnFilterDescriptor_t> filter = describe_filter(call.weights);
    Owned<cudnnConvolutionDescriptor_t> convolution = describe_convolution(call);
    Owned<cudnnTensorDescriptor_t> out = describe_tensor(call.out);
};

constexpr std::array<std::pair<cudnnConvolutionFwdAlgo_t, const char*>, 4> algorithms{
    {{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "precomputed"},
     {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "implicit"},
     {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "winograd"},
     {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "winograd in steps"}}};

/// With the identity, the fused call takes only the first. Winograd's transforms would round too much in 16 bits, and
/// also on the tiles of 13 by 13 that cuDNN has for filters of 5 by 5.
bool may_try(cudnnConvolutionFwdAlgo_t algorithm, const LibraryConvolution& call) {
    if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) return true;
    if (call.bias) return false;
    if (algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) return true;
    return !call.in.half && call.weights.shape.size() == Size{3, 3};
}

}  // namespace

// NVIDIA promises that a program runs with the minor version of its headers and with later ones, but no earlier.
void Cudnn::load() {
    const size_t version = cudnn().version();
    if (version / 100 < CUDNN_VERSION / 100) {
        throw Error(fmt::format("cuDNN is version {}.{}, but this build needs {}.{}", version / 10000,
                                version / 100 % 100, CUDNN_MAJOR, CUDNN_MINOR),
                    "update it, or build again with the one that is installed");
    }
    check(cudnn().check_parts(), "cudnnCnnVersionCheck");
}

Cudnn::Cudnn(cudaStream_t stream) : handle_(make(cudnn().create, cudnn().destroy)) {
    check(cudnn().set_stream(handle_.get(), stream), "cudnnSetStream");
}

std::vector<LibraryAlgorithm> Cudnn::algorithms_for(const LibraryConvolution& convolution) const {
    const Descriptors of{convolution};
    std::vector<LibraryAlgorithm> offered;
    for (const auto& [id, name] : algorithms) {
        if (!may_try(id, convolution)) continue;
        size_t bytes = 0;
        const cudnnStatus_t status = cudnn().workspace_size(handle_.get(), of.in.get(), of.filter.get(),
                                                            of.convolution.get(), of.out.get(), id, &bytes);
        if (is_refusal(status)) continue;
        check(status, "cudnnGetConvolutionForwardWorkspaceSize");
        offered.push_back({id, name, bytes});
    }
    return offered;
}

// The factors are floats for half tensors too. The fused call adds its own output, times zero.
void Cudnn::convolve(const LibraryConvolution& convolution, const LibraryAlgorithm& algorithm,
                     std::byte* workspace) const {
    const float one = 1;
    const float zero = 0;
    const Descriptors of{convolution};
    const auto id = static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.id);
    const auto& [in, weights, out, window, groups, bias, rectifies] = convolution;
    if (!bias) {
        return check_algorithm(cudnn().forward(handle_.get(), &one, of.in.get(), in.data, of.filter.get(), weights.data,
                                               of.convolution.get(), id, workspace, algorithm.workspace_bytes, &zero,
                                               of.out.get(), out.data),
                               "cudnnConvolutionForward");
    }
    check_algorithm(cudnn().fused_forward(handle_.get(), &one, of.in.get(), in.data, of.filter.get(), weights.data,
                                          of.convolution.get(), id, workspace, algorithm.workspace_bytes, &zero,
                                          of.out.get(), out.data, describe_tensor(*bias).get(), bias->data,
                                          describe_activation(rectifies).get(), of.out.get(), out.data),
                    "cudnnConvolutionBiasActivationForward");
}

}  // namespace dusknet::cuda
