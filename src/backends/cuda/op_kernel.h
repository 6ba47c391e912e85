#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/cuda/cuda.h"
#include "backends/cuda/device.h"
#include "graph/ops.h"
#include "graph/parameters.h"

namespace dusknet::cuda {

/// Puts a plan's weights and tables on the device.
class Initializers {
public:
    Initializers(const Device& device, Stream& stream) : device_(device), stream_(stream) {}

    /// Memory for a tensor without gaps, which starts as zeros.
    DeviceView reserve(const DeviceView& layout);

    /// Converts `values`, which are planar, to the layout and precision of `target`.
    void write(const DeviceView& target, std::span<const float> values);

    /// One NHWC image.
    DeviceView add(std::span<const float> values, Shape shape, bool half = false);

    template <class Value>
    const Value* add_table(const std::vector<Value>& values) {
        return reinterpret_cast<const Value*>(add_bytes(std::as_bytes(std::span(values))));
    }

    size_t bytes() const { return bytes_; }

    /// All the memory, for the plan to keep.
    std::vector<Memory> release() { return std::move(blocks_); }

private:
    std::byte* allocate(size_t bytes);
    std::byte* add_bytes(std::span<const std::byte> bytes);

    const Device& device_;
    Stream& stream_;
    std::vector<Memory> blocks_;
    size_t bytes_ = 0;
};

/// Where a node runs.
struct OpKernelContext {
    Stream& stream;
    std::vector<DeviceView> inputs;
    DeviceView output;
    std::byte* scratch = nullptr;
};

/// How one node runs on the device: a launch or a few.
struct OpKernel {
    std::string name;
    std::function<void(const OpKernelContext&)> enqueue;
    size_t scratch_bytes = 0;
};

/// What it takes to make a node's kernel. The context is a real one, on which kernels may be tried.
struct OpKernelInfo {
    const Device& device;
    Initializers& initializers;
    const Parameters& parameters;
    const Tuning& tuning;
    OpKernelContext context;
};

OpKernel make_kernel(const Op& op, const OpKernelInfo& info);

/// The best of a direct kernel, im2col with cuBLAS, and each of cuDNN's algorithms.
OpKernel convolution_kernel(const FusedConvolution& op, const OpKernelInfo& info);

OpKernel convolution_kernel(const LocalConvolution& op, const OpKernelInfo& info);

}  // namespace dusknet::cuda
