#include "backends/cuda/emulator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "backends/blas/openblas.h"
#include "backends/cuda/kernels/decoding.h"
#include "core/stopwatch.h"
#include "runtime/plan.h"

namespace dusknet::cuda {
namespace {

class EmulatedRecording : public Recording {
public:
    EmulatedRecording(EmulatedStream& stream, std::vector<std::vector<Work>> steps)
        : stream_(stream), steps_(std::move(steps)), step_ms_(steps_.size()) {}

    void replay() override {
        stream_.defer([this] {
            Stopwatch stopwatch;
            for (size_t step = 0; step < steps_.size(); ++step) {
                for (const Work& work : steps_[step]) work();
                step_ms_[step] = stopwatch.lap_ms();
            }
        });
    }

    double step_ms(size_t step) const override { return step_ms_[step]; }

private:
    EmulatedStream& stream_;
    std::vector<std::vector<Work>> steps_;
    std::vector<double> step_ms_;
};

/// The matrices as floats, in `widened` if they are not that already.
const float* floats_of(const MatrixProduct& product, const Matrices& matrices, int columns,
                       std::vector<float>& widened) {
    if (!product.half) return reinterpret_cast<const float*>(matrices.data);
    widened.resize((product.count - 1) * matrices.matrix_stride + int64_t{columns - 1} * matrices.column_stride +
                   product.depth);
    std::transform(reinterpret_cast<const uint16_t*>(matrices.data),
                   reinterpret_cast<const uint16_t*>(matrices.data) + widened.size(), widened.begin(), from_half);
    return widened.data();
}

bool suits_cublas(const Matrices& matrices, int rows) {
    return matrices.column_stride >= rows && matrices.matrix_stride != 0;
}

// In a program that this file is linked into, the emulator is the cuda backend.
[[maybe_unused]] const bool is_installed = [] {
    if (!tests_real_gpu()) replace_compiler("cuda", compile_emulated);
    return true;
}();

}  // namespace

void DecodeBoxes::operator()(int thread) const {
    with_decoder(*this, [thread](const auto& kernel) { kernel(thread); });
}

void EmulatedStream::copy(void* to, const void* from, size_t bytes) {
    defer([=] { std::memcpy(to, from, bytes); });
}

void EmulatedStream::clear(std::byte* data, size_t bytes) {
    defer([=] { std::memset(data, 0, bytes); });
}

void EmulatedStream::multiply(const MatrixProduct& product) {
    if (!suits_cublas(product.a, product.depth) || !suits_cublas(product.b, product.depth) ||
        !suits_cublas(product.c, product.rows)) {
        throw Error("cuBLAS would refuse the strides of this product");
    }
    defer([product, sgemm = blas::OpenBlas::load().sgemm] {
        std::vector<float> wide_a;
        std::vector<float> wide_b;
        const float* a = floats_of(product, product.a, product.rows, wide_a);
        const float* b = floats_of(product, product.b, product.columns, wide_b);
        auto* c = reinterpret_cast<float*>(product.c.data);
        for (int i = 0; i < product.count; ++i) {
            sgemm(CblasColMajor, CblasTrans, CblasNoTrans, product.rows, product.columns, product.depth, 1,
                  a + i * product.a.matrix_stride, product.a.column_stride, b + i * product.b.matrix_stride,
                  product.b.column_stride, 0, c + i * product.c.matrix_stride, product.c.column_stride);
        }
    });
}

void EmulatedStream::convolve(const LibraryConvolution& /*convolution*/, const LibraryAlgorithm& /*algorithm*/,
                              std::byte* /*workspace*/) {
    throw Declined("the emulator has no cuDNN");
}

std::unique_ptr<Recording> EmulatedStream::record(std::span<const Work> steps, bool /*timed*/) {
    wait();
    std::vector<std::vector<Work>> recorded;
    const std::shared_ptr<void> at_end(nullptr, [this](void* /*nothing*/) { recording_ = false; });
    recording_ = true;
    for (const Work& step : steps) {
        step();
        recorded.push_back(std::exchange(queue_, {}));
    }
    return std::make_unique<EmulatedRecording>(*this, std::move(recorded));
}

void EmulatedStream::wait() {
    if (recording_) throw Error("a stream cannot be waited for while it records");
    for (const Work& work : std::exchange(queue_, {})) work();
}

void EmulatedStream::launch_threads(const DeviceKernel& kernel, int threads) {
    const auto run = [threads](const auto each) {
        for (int thread = threads - 1; thread >= 0; --thread) each(thread);
    };
    defer([=] { std::visit(run, kernel); });
}

Memory EmulatedDevice::try_allocate(size_t bytes) const {
    static constexpr std::align_val_t alignment{256};
    void* data = operator new(bytes, alignment, std::nothrow);
    if (data == nullptr) return nullptr;
    return {static_cast<std::byte*>(std::memset(data, 0xFF, bytes)),
            [](std::byte* memory) { operator delete(memory, alignment); }};
}

std::unique_ptr<Program> compile_emulated(const Graph& graph, const Parameters& parameters,
                                          const CompileOptions& options, ThreadPool& /*thread_pool*/) {
    return compile_for(std::make_shared<EmulatedDevice>(), graph, parameters, options, {});
}

bool tests_real_gpu() { return std::getenv("DUSKNET_TEST_GPU") != nullptr; }

}  // namespace dusknet::cuda
