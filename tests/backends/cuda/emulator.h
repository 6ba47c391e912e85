#pragma once

#include <vector>

#include "backends/cuda/cuda.h"
#include "backends/cuda/device.h"

namespace dusknet::cuda {

/// Does a GPU's work on the calling thread, with OpenBLAS for cuBLAS. To show mistakes, it does nothing until it is
/// waited for, and runs the threads of a kernel backwards.
class EmulatedStream : public Stream {
public:
    void copy(void* to, const void* from, size_t bytes) override;
    void clear(std::byte* data, size_t bytes) override;
    void multiply(const MatrixProduct& product) override;
    std::vector<LibraryAlgorithm> algorithms_for(const LibraryConvolution& /*convolution*/) override { return {}; }
    void convolve(const LibraryConvolution& convolution, const LibraryAlgorithm& algorithm,
                  std::byte* workspace) override;
    std::unique_ptr<Recording> record(std::span<const Work> steps, bool timed) override;
    void wait() override;

    void defer(Work work) { queue_.push_back(std::move(work)); }

protected:
    void launch_threads(const DeviceKernel& kernel, int threads) override;

private:
    std::vector<Work> queue_;
    bool recording_ = false;
};

/// Its new memory holds no numbers, in either precision.
class EmulatedDevice : public Device {
public:
    std::string name() const override { return "emulated"; }
    std::unique_ptr<Stream> make_stream() const override { return std::make_unique<EmulatedStream>(); }
    Memory allocate_pinned(size_t bytes) const override { return allocate(bytes); }
    std::optional<double> joules() const override { return std::nullopt; }

protected:
    Memory try_allocate(size_t bytes) const override;
};

/// The cuda backend on that device. Times mean nothing there, so a fixed rule chooses the kernels.
std::unique_ptr<Program> compile_emulated(const Graph& graph, const Parameters& parameters,
                                          const CompileOptions& options, ThreadPool& thread_pool);

/// Whether DUSKNET_TEST_GPU is set, which takes the cuda tests from the emulator to GPU 0.
bool tests_real_gpu();

}  // namespace dusknet::cuda
