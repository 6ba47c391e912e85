#include <cublas_v2.h>
#include <fmt/core.h>

#include "backends/cuda/nvidia/libraries.h"
#include "core/shared_library.h"

namespace dusknet::cuda {
namespace {

/// The header overloads this name. The cast fails to compile unless one of the two has this type.
using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                            const void*, cudaDataType, int, long long, const void*, cudaDataType, int, long long,
                            const void*, void*, cudaDataType, int, long long, int, cublasComputeType_t,
                            cublasGemmAlgo_t);
static_assert(std::is_same_v<Gemm*, decltype(static_cast<Gemm*>(cublasGemmStridedBatchedEx))>);

struct CublasFunctions {
    SharedLibrary library{fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR), "the cuda backend cannot load cuBLAS",
                          "add its folder to LD_LIBRARY_PATH, or use the cpu backend"};
    DUSKNET_MEMBER(library, cublasCreate_v2, create);
    DUSKNET_MEMBER(library, cublasDestroy_v2, destroy);
    DUSKNET_MEMBER(library, cublasSetStream_v2, set_stream);
    DUSKNET_MEMBER(library, cublasSetWorkspace_v2, set_workspace);
    DUSKNET_MEMBER(library, cublasGetStatusString, describe);
    Gemm* gemm = library.find<Gemm>("cublasGemmStridedBatchedEx");
};

const CublasFunctions& cublas() {
    static const CublasFunctions functions;
    return functions;
}

void check(cublasStatus_t status, std::string_view call) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    if (status == CUBLAS_STATUS_ALLOC_FAILED) cuda::check(cudaErrorMemoryAllocation, call);
    throw Error(fmt::format("{} failed: {}", call, cublas().describe(status)), "use the cpu backend");
}

constexpr size_t workspace_bytes = size_t{32} << 20;  // the most that NVIDIA recommends for any GPU

}  // namespace

void Cublas::load() { cublas(); }

// With a workspace of ours, a captured call allocates nothing. Setting the stream resets it, so that comes first.
Cublas::Cublas(const Device& device, cudaStream_t stream)
    : workspace_(device.allocate(workspace_bytes)),
      handle_(own<cublasHandle_t>([](auto* made) { check(cublas().create(made), "cublasCreate"); }, cublas().destroy)) {
    check(cublas().set_stream(handle_.get(), stream), "cublasSetStream");
    check(cublas().set_workspace(handle_.get(), workspace_.get(), workspace_bytes), "cublasSetWorkspace");
}

// In the default math mode, CUBLAS_COMPUTE_32F keeps all of a float's bits: TF32 would have to be asked for.
void Cublas::multiply(const MatrixProduct& product) const {
    const float one = 1;
    const float zero = 0;
    const auto& [rows, columns, depth, count, half, a, b, c] = product;
    const cudaDataType type = half ? CUDA_R_16F : CUDA_R_32F;
    check(cublas().gemm(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, depth, &one,  //
                        a.data, type, a.column_stride, a.matrix_stride,                       //
                        b.data, type, b.column_stride, b.matrix_stride, &zero,                //
                        c.data, CUDA_R_32F, c.column_stride, c.matrix_stride,                 //
                        count, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "cublasGemmStridedBatchedEx");
}

}  // namespace dusknet::cuda
