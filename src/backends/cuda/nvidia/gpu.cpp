// The Device interface on an NVIDIA GPU.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "backends/cuda/cuda.h"
#include "backends/cuda/nvidia/libraries.h"
#include "core/shared_library.h"

namespace dusknet::cuda {
namespace {

std::string_view remedy_for(cudaError_t status) {
    switch (status) {
        case cudaErrorMemoryAllocation: return "try a smaller size, fp16 or another GPU";
        case cudaErrorNoKernelImageForDevice:
        case cudaErrorUnsupportedPtxVersion: return "build for this GPU with `make GPU=1 ARCH=native`";
        default: return "use the cpu backend";
    }
}

/// Makes that GPU the calling thread's. Any thread may come to use a stream or a device, so each call begins with it.
void select_gpu(int index) { check(cudaSetDevice(index), "cudaSetDevice"); }

/// A wait for the whole GPU spoils every thread's capture, and destroying a handle of cuBLAS or cuDNN is one. So
/// handles come and go only between captures.
std::mutex capture_mutex;

/// It does not wait for the default stream, which other code in the process may use while this one is captured.
Owned<cudaStream_t> make_queue() {
    const auto create = [](cudaStream_t* made) {
        check(cudaStreamCreateWithFlags(made, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    };
    return own<cudaStream_t>(create, cudaStreamDestroy);
}

Owned<cudaEvent_t> make_event() {
    return own<cudaEvent_t>([](cudaEvent_t* made) { check(cudaEventCreate(made), "cudaEventCreate"); },
                            cudaEventDestroy);
}

/// Only this thread is held to the rules of capture, so that other sessions may allocate meanwhile.
Owned<cudaGraph_t> capture(cudaStream_t stream, const Work& work) {
    const std::scoped_lock lock(capture_mutex);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
    try {
        work();
    } catch (...) {
        cudaGraph_t unfinished = nullptr;
        if (cudaStreamEndCapture(stream, &unfinished) == cudaSuccess) cudaGraphDestroy(unfinished);
        cudaGetLastError();
        throw;
    }
    const auto end = [&](cudaGraph_t* made) { check(cudaStreamEndCapture(stream, made), "cudaStreamEndCapture"); };
    return own<cudaGraph_t>(end, cudaGraphDestroy);
}

class GpuRecording : public Recording {
public:
    GpuRecording(int gpu, cudaStream_t stream, std::span<const Work> steps, bool timed)
        : gpu_(gpu), stream_(stream), events_(timed ? steps.size() + 1 : 0) {
        std::ranges::generate(events_, make_event);
        const Owned<cudaGraph_t> graph = capture(stream, [&] {
            mark(0);
            for (size_t step = 0; step < steps.size(); ++step) {
                steps[step]();
                mark(step + 1);
            }
        });
        const auto instantiate = [&](cudaGraphExec_t* made) {
            check(cudaGraphInstantiate(made, graph.get(), 0), "cudaGraphInstantiate");
        };
        graph_ = own<cudaGraphExec_t>(instantiate, cudaGraphExecDestroy);
        check(cudaGraphUpload(graph_.get(), stream), "cudaGraphUpload");
    }

    void replay() override {
        select_gpu(gpu_);
        check(cudaGraphLaunch(graph_.get(), stream_), "cudaGraphLaunch");
    }

    double step_ms(size_t step) const override {
        float ms = 0;
        check(cudaEventElapsedTime(&ms, events_[step].get(), events_[step + 1].get()), "cudaEventElapsedTime");
        return ms;
    }

private:
    /// An event that is not external would only order the graph's nodes, and hold no time.
    void mark(size_t event) const {
        if (events_.empty()) return;
        check(cudaEventRecordWithFlags(events_[event].get(), stream_, cudaEventRecordExternal), "cudaEventRecord");
    }

    int gpu_;
    cudaStream_t stream_;
    std::vector<Owned<cudaEvent_t>> events_;
    Owned<cudaGraphExec_t> graph_;
};

class GpuStream : public Stream {
public:
    GpuStream(const Device& device, int gpu) : gpu_(gpu), queue_(make_queue()) {
        const std::scoped_lock lock(capture_mutex);
        libraries_ = std::make_unique<Libraries>(Libraries{Cublas(device, queue_.get()), Cudnn(queue_.get())});
    }

    ~GpuStream() override {
        const std::scoped_lock lock(capture_mutex);
        cudaSetDevice(gpu_);
        libraries_.reset();
    }

    void copy(void* to, const void* from, size_t bytes) override {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, selected()), "cudaMemcpyAsync");
    }

    void clear(std::byte* data, size_t bytes) override {
        check(cudaMemsetAsync(data, 0, bytes, selected()), "cudaMemsetAsync");
    }

    void multiply(const MatrixProduct& product) override {
        selected();
        libraries_->cublas.multiply(product);
    }

    std::vector<LibraryAlgorithm> algorithms_for(const LibraryConvolution& convolution) override {
        selected();
        return libraries_->cudnn.algorithms_for(convolution);
    }

    void convolve(const LibraryConvolution& convolution, const LibraryAlgorithm& algorithm,
                  std::byte* workspace) override {
        selected();
        libraries_->cudnn.convolve(convolution, algorithm, workspace);
    }

    // The libraries load their kernels at the first call, which is best not done while capturing.
    std::unique_ptr<Recording> record(std::span<const Work> steps, bool timed) override {
        for (const Work& step : steps) step();
        wait();
        return std::make_unique<GpuRecording>(gpu_, selected(), steps, timed);
    }

    void wait() override { check(cudaStreamSynchronize(selected()), "cudaStreamSynchronize"); }

protected:
    void launch_threads(const DeviceKernel& kernel, int threads) override {
        check(launch_kernel(kernel, threads, selected()), "launching a kernel");
    }

private:
    struct Libraries {
        Cublas cublas;
        Cudnn cudnn;
    };

    cudaStream_t selected() const {
        select_gpu(gpu_);
        return queue_.get();
    }

    int gpu_;
    Owned<cudaStream_t> queue_;
    std::unique_ptr<Libraries> libraries_;
};

/// The energy that the GPU at this PCI address has used since its driver was loaded. Nothing where NVML is missing or
/// cannot tell, as before Volta and in some containers.
std::optional<double> total_joules(const char* pci_address) try {
    // It comes with the driver, but its header is missing from many toolkits. Each function returns 0 or an error.
    const SharedLibrary nvml("libnvidia-ml.so.1", "", "");
    auto* const start = nvml.find<int()>("nvmlInit_v2");
    auto* const find_board = nvml.find<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
    auto* const read_energy = nvml.find<int(void*, unsigned long long*)>("nvmlDeviceGetTotalEnergyConsumption");
    static const bool started = start() == 0;  // once, so that it takes no time between two readings

    void* board = nullptr;
    unsigned long long millijoules = 0;
    if (!started || find_board(pci_address, &board) != 0 || read_energy(board, &millijoules) != 0) return std::nullopt;
    return static_cast<double>(millijoules) / 1000;
} catch (const Error&) {
    return std::nullopt;
}

class Gpu : public Device {
public:
    explicit Gpu(int index) : index_(index) {
        select_gpu(index);
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
        name_ = properties.name;
        // NVML numbers the GPUs in its own way.
        check(cudaDeviceGetPCIBusId(pci_address_.data(), pci_address_.size(), index), "cudaDeviceGetPCIBusId");
    }

    std::string name() const override { return name_; }
    std::optional<double> joules() const override { return total_joules(pci_address_.data()); }

    std::unique_ptr<Stream> make_stream() const override {
        select_gpu(index_);
        return std::make_unique<GpuStream>(*this, index_);
    }

    Memory allocate_pinned(size_t bytes) const override {
        select_gpu(index_);
        void* data = nullptr;
        check(cudaMallocHost(&data, bytes), "cudaMallocHost");
        return {static_cast<std::byte*>(data), cudaFreeHost};
    }

protected:
    Memory try_allocate(size_t bytes) const override {
        select_gpu(index_);
        void* data = nullptr;
        const cudaError_t status = cudaMalloc(&data, bytes);
        if (status == cudaErrorMemoryAllocation) {
            cudaGetLastError();
            return nullptr;
        }
        check(status, "cudaMalloc");
        return {static_cast<std::byte*>(data), cudaFree};
    }

private:
    int index_;
    std::string name_;
    std::array<char, 32> pci_address_{};
};

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int count_gpus() {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
    if (driver == 0) throw Error("the cuda backend finds no NVIDIA driver", "install one, or use the cpu backend");
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver) {
        throw Error(fmt::format("the NVIDIA driver is for CUDA {}, but this build needs {}", version_text(driver),
                                version_text(CUDART_VERSION)),
                    "update it, or use the cpu backend");
    }
    if (status == cudaErrorNoDevice) {
        throw Error("the cuda backend finds no GPU", "check CUDA_VISIBLE_DEVICES, or use the cpu backend");
    }
    check(status, "cudaGetDeviceCount");
    return count;
}

}  // namespace

void check(cudaError_t status, std::string_view call) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // or the next launch would report it again
    throw Error(fmt::format("{} failed: {}", call, cudaGetErrorString(status)), std::string(remedy_for(status)));
}

std::shared_ptr<const Device> open_gpu(int index) {
    // First, so that a machine without a GPU still shows that every function is there.
    Cublas::load();
    Cudnn::load();
    if (const int count = count_gpus(); index >= count) {
        throw Error(fmt::format("there is no GPU {}", index), fmt::format("choose from 0 to {}", count - 1));
    }
    return std::make_shared<Gpu>(index);
}

}  // namespace dusknet::cuda
