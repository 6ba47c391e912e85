#include "backends/cuda/test_device.h"

#include <gtest/gtest.h>

#include <cstring>

#include "backends/cuda/cuda.h"

namespace dusknet::testing {
namespace {

using cuda::DeviceView;
using cuda::LibraryAlgorithm;
using cuda::LibraryConvolution;

/// As cuDNN sees a tensor: by its address and extent alone.
DeviceView as_described(const DeviceView& view) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(view.data) % 16, 0);
    return DeviceView::nhwc(view.data, view.half, view.images, view.shape);
}

class StreamWithLibrary : public cuda::EmulatedStream {
public:
    std::vector<LibraryAlgorithm> algorithms_for(const LibraryConvolution& /*convolution*/) override {
        return {{declines, "declines", 0}, {works, "works", 100}, {works, "greedy", size_t{1} << 40}};
    }

    void convolve(const LibraryConvolution& call, const LibraryAlgorithm& algorithm, std::byte* workspace) override {
        if (algorithm.id == declines) throw cuda::Declined("not this one");
        const auto& [y, x] = call.window;
        EXPECT_TRUE(y.before == y.after && x.before == x.after);
        const DeviceView out = as_described(call.out);
        const DeviceView bias = as_described(call.bias.value_or(out));
        EXPECT_TRUE(call.in.half == out.half && call.weights.half == out.half && bias.half == out.half);

        defer([=] { std::memset(workspace, 0xFF, algorithm.workspace_bytes); });
        const cuda::DirectSums sums{as_described(call.in), as_described(call.weights), call.window,
                                    out.shape.channels / call.groups};
        defer([=] {
            for (int index = 0; index < out.count(); ++index) {
                const cuda::Position p = out.position(index);
                const float value = sums(p) + (call.bias ? bias.load(p.channel) : 0);
                out.write(p, call.rectifies ? std::max(value, 0.0F) : value);
            }
        });
    }

private:
    enum Id { declines, works };
};

class DeviceWithLibrary : public cuda::EmulatedDevice {
public:
    std::unique_ptr<cuda::Stream> make_stream() const override { return std::make_unique<StreamWithLibrary>(); }
};

}  // namespace

std::shared_ptr<const cuda::Device> test_device() {
    return tests_real_gpu() ? cuda::open_gpu(0) : std::make_shared<DeviceWithLibrary>();
}

}  // namespace dusknet::testing
