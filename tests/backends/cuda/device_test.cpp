#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "backends/cuda/cuda.h"
#include "backends/cuda/test_device.h"
#include "backends/networks.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using cuda::from_half;
using cuda::to_half;
using ::testing::Each;
using ::testing::Gt;
using ::testing::HasSubstr;

std::unique_ptr<Program> two_convolutions(std::shared_ptr<const cuda::Device> device,
                                          const CompileOptions& options = {}, const cuda::Tuning& tuning = {}) {
    Graph graph({4, 16, 16});
    graph.outputs = {add_convolution(graph, add_convolution(graph, Graph::input, 8, padded(3)), 8, padded(3))};
    return cuda::compile_for(std::move(device), graph, RandomParameters(graph.parameters), options, tuning);
}

TEST(CudaHalf, HasTheValuesOfTheStandard) {
    EXPECT_EQ(from_half(0x3C00), 1);
    EXPECT_EQ(from_half(0xC100), -2.5F);
    EXPECT_EQ(from_half(0x0001), 0x1p-24F);
    EXPECT_EQ(from_half(0x7BFF), 65504);
    EXPECT_EQ(from_half(to_half(-1e5F)), -INFINITY);
    EXPECT_TRUE(std::isnan(from_half(to_half(NAN))));
}

TEST(CudaHalf, RoundsToTheNearestAndTiesToTheEven) {
    for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
        const float halfway = (from_half(bits) + from_half(bits + 1)) / 2;
        ASSERT_EQ(to_half(-from_half(bits)), bits | 0x8000);
        ASSERT_EQ(to_half(std::nextafter(halfway, 0.0F)), bits);
        ASSERT_EQ(to_half(halfway), bits + bits % 2);
        ASSERT_EQ(to_half(std::nextafter(halfway, INFINITY)), bits + 1);
    }
}

TEST(CudaDevice, SaysWhenItsMemoryRunsOutAndGoesOnWorking) {
    class Small : public cuda::EmulatedDevice {
        cuda::Memory try_allocate(size_t bytes) const override {
            return bytes > 1 << 20 ? nullptr : EmulatedDevice::try_allocate(bytes);
        }
    };
    const auto device = tests_real_gpu() ? test_device() : std::make_shared<Small>();
    const std::string error = error_from([&] { device->allocate(size_t{1} << 44); });
    EXPECT_THAT(error, HasSubstr("out of GPU memory"));
    EXPECT_THAT(error, HasSubstr("try a smaller size"));
    EXPECT_NO_THROW(two_convolutions(device)->make_runner());
}

TEST(CudaDevice, RefusesATensorThatItCannotCount) {
    const auto huge = cuda::DeviceView::nhwc(nullptr, false, 8, {1024, 512, 512});
    EXPECT_THAT(error_from([&] { test_device()->make_stream()->fill(huge, cuda::Mapped{huge}); }),
                HasSubstr("2147483648 values is too large"));
}

TEST(CudaDevice, MeasuresItsPeakOnVariedNumbers) {
    class Watched : public cuda::EmulatedStream {
        void multiply(const cuda::MatrixProduct& product) override {
            if (product.rows < 256) return;  // a convolution
            const auto factor = cuda::DeviceView::nhwc(product.a.data, product.half, 1, {1, 1, 100});
            std::set<float> values;
            for (int index = 0; index < 100; ++index) values.insert(factor.load(index));
            EXPECT_GT(values.size(), 90);
            throw Error("seen");
        }
    };
    class Watching : public cuda::EmulatedDevice {
        std::unique_ptr<cuda::Stream> make_stream() const override { return std::make_unique<Watched>(); }
    };
    for (const bool half : {false, true}) {
        const std::unique_ptr<Program> program =
            two_convolutions(std::make_shared<Watching>(), {.gpu = {.half = half}});
        EXPECT_EQ(error_from([&] { program->make_runner()->measure_rates(); }), "seen");
    }
}

TEST(CudaProgram, HalvesItsMemoryInFp16AndMultipliesItForABatch) {
    const size_t one = two_convolutions(test_device())->summary().activation_bytes;
    EXPECT_EQ(two_convolutions(test_device(), {.gpu = {.half = true}})->summary().activation_bytes, one / 2);
    EXPECT_EQ(two_convolutions(test_device(), {.batch = 3})->summary().activation_bytes, 3 * one);
}

TEST(CudaProgram, TakesTheKernelThatCostsLeast) {
    for (const std::string wanted : {"direct", "im2col+gemm"}) {
        const auto cost = [&](const std::string& name, double ms) {
            EXPECT_GT(ms, 0);
            return name == wanted ? 1 : 2;
        };
        EXPECT_EQ(two_convolutions(test_device(), {}, {cost})->summary().steps[1].kernel, wanted);
    }
}

TEST(CudaProgram, TimesEachStep) {
    const std::unique_ptr<Program> program = two_convolutions(test_device());
    std::vector<double> step_ms(2);
    program->make_runner()->time_steps(step_ms);
    EXPECT_THAT(step_ms, Each(Gt(0)));
}

TEST(CudaProgram, SharesTheEnergyOutAmongThePasses) {
    class Metered : public cuda::EmulatedDevice {
        std::optional<double> joules() const override { return count_ += 3; }
        mutable double count_ = 100;
    };
    const auto joules_on = [](std::shared_ptr<const cuda::Device> device, double duration_ms) {
        const std::unique_ptr<Program> program = two_convolutions(std::move(device));
        return program->make_runner()->measure_joules(duration_ms);
    };
    EXPECT_EQ(joules_on(std::make_shared<cuda::EmulatedDevice>(), 0), std::nullopt);
    EXPECT_EQ(joules_on(std::make_shared<Metered>(), 0), 3);
    const double passes = 3 / joules_on(std::make_shared<Metered>(), 5).value();
    EXPECT_NEAR(passes, std::round(passes), 1e-9);
}

}  // namespace
}  // namespace dusknet::testing
