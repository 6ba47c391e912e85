#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>

#include "backends/cuda/cuda.h"
#include "backends/cuda/test_device.h"
#include "backends/networks.h"

// Every kernel of the cuda backend against blas, on seeded random shapes, in batches and in both precisions.

namespace dusknet::testing {
namespace {

using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::IsSupersetOf;

/// Shows one slot of a batch as the only one. The others hold what would spoil any result that it got into.
class OneSlot : public Program {
public:
    OneSlot(std::unique_ptr<Program> whole, int images, int slot)
        : whole_(std::move(whole)), images_(images), slot_(slot) {}

    const ProgramSummary& summary() const override { return whole_->summary(); }
    std::unique_ptr<Runner> make_runner() const override { return std::make_unique<SlotRunner>(*this); }

private:
    class SlotRunner : public Runner {
    public:
        explicit SlotRunner(const OneSlot& program) : whole_(program.whole_->make_runner()), slot_(program.slot_) {
            for (int slot = 0; slot < program.images_; ++slot) {
                std::fill_n(whole_->input(slot).data, whole_->input(slot).shape.count(), 1e4F);
            }
        }

        View input(int /*slot*/) override { return whole_->input(slot_); }
        void run(ThreadPool& thread_pool, std::span<double> step_ms) override { whole_->run(thread_pool, step_ms); }
        ConstView output(ValueId value, int /*slot*/) const override { return whole_->output(value, slot_); }

    private:
        std::unique_ptr<Runner> whole_;
        int slot_;
    };

    std::unique_ptr<Program> whole_;
    int images_;
    int slot_;
};

/// The emulator runs a thread at a time, so the tensors are small.
int few_channels(Random& random) { return one_of(random, {random.between(1, 12), 4, 8}); }

Shape small_shape(Random& random, int least_side = 1) {
    return {few_channels(random), random.between(least_side, 11), random.between(least_side, 11)};
}

class CudaOps : public ::testing::TestWithParam<std::string> {
protected:
    static bool half() { return GetParam() == "fp16"; }

    /// Checks `cases` graphs, each with kernels that are picked at random. Returns all kernels' names.
    static std::vector<std::string> check(int cases, const std::function<Graph(Random&)>& make) {
        std::vector<std::string> seen;
        for (int seed = 0; seed < cases && !HasFailure(); ++seed) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed);
            Random random(seed);
            const Comparison comparison(make(random), seed);
            const int batch = random.between(1, 3);
            const CompileOptions options{.gpu = {.half = half()}, .batch = static_cast<size_t>(batch)};
            cuda::Tuning tuning{[&](const std::string& /*name*/, double /*ms*/) { return random.uniform(0, 1); }};
            if (random.between(0, 2) == 0) tuning.most_workspace_bytes = 2000;
            const auto compile = [&](const Graph& graph, const Parameters& parameters) {
                return std::make_unique<OneSlot>(cuda::compile_for(test_device(), graph, parameters, options, tuning),
                                                 batch, random.between(0, batch - 1));
            };
            for (const std::string& name : comparison.expect_same(compile, half())) seen.push_back(name);
        }
        return seen;
    }

    static std::vector<std::string> check_op(const std::function<ValueId(Graph&, ValueId, Random&)>& add) {
        return check(25, [&](Random& random) {
            Graph graph(small_shape(random));
            graph.outputs = {add(graph, some_view_of_input(graph, random), random)};
            return graph;
        });
    }
};

TEST_P(CudaOps, ConvolutionsWithAnyWindowAndGroups) {
    const auto kernels = check(150, [](Random& random) {
        const auto slide = [&] {
            const int padding = random.between(0, 2);
            return Slide{one_of(random, {1, 2, 3, 5}), random.between(1, 3), padding,
                         one_of(random, {padding, padding, padding, 1}), random.between(1, 2)};
        };
        const Window window = random.between(0, 3) == 0 ? Window{} : Window{slide(), slide()};
        Graph graph(small_shape(random, std::max(window.y.span(), window.x.span())));
        const ValueId input = some_view_of_input(graph, random);
        int groups = one_of(random, {1, 2, 4, 12});
        while (graph.shape(input).channels % groups != 0) --groups;
        add_fused_convolution(graph, input, round_up(few_channels(random), groups), window, groups, random);
        return graph;
    });
    EXPECT_THAT(kernels, IsSupersetOf({"direct", "gemm", "im2col+gemm"}));
}

TEST_P(CudaOps, ConvolutionsThatCudnnCanFuse) {
    const auto kernels = check(40, [](Random& random) {
        Graph graph(small_shape(random));
        const ValueId sums = add_convolution(graph, some_view_of_input(graph, random), few_channels(random), padded(3));
        graph.outputs = {graph.add(Activate{one_of(random, {Activation::linear, Activation::relu})}, {sums}, 0)};
        return graph;
    });
    const char* const gpu = std::getenv("DUSKNET_TEST_GPU");
    if (gpu != nullptr && std::string_view(gpu) == "cublas") GTEST_SKIP() << "this build has no cuDNN";
    EXPECT_THAT(kernels, Contains(EndsWith("(cudnn)")));
    EXPECT_THAT(kernels, Contains(EndsWith("(cudnn, fused)")));
}

// In fp32 the tolerance is far below TF32's rounding, so this also shows that no library has used it.
TEST_P(CudaOps, ConvolutionsThatSuitTensorCores) {
    check(tests_real_gpu() ? 30 : 2, [](Random& random) {
        Graph graph({64, 8, 8});
        graph.outputs = {add_convolution(graph, Graph::input, 32, padded(one_of(random, {1, 3})))};
        return graph;
    });
}

TEST_P(CudaOps, LocalConvolutions) {
    check_op([](Graph& graph, ValueId input, Random& random) {
        const Window window = padded(3, random.between(1, 2));
        const int filters = few_channels(random);
        const int64_t outputs = slide_over(window, graph.shape(input), filters).count();
        const ParameterId weights = graph.declare({.rows = outputs, .columns = graph.shape(input).channels * 9});
        const ParameterId bias = graph.declare({.role = ParameterRole::bias, .rows = outputs});
        return graph.add(LocalConvolution{filters, window, weights, bias}, {input}, 0);
    });
}

TEST_P(CudaOps, BatchNormsThatFollowNoConvolution) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const ValueId normalised = add_convolution(graph, input, few_channels(random), padded(1), 1, true);
        return graph.add(Concat{}, {normalised, graph.nodes.back().inputs[0]}, 0);
    });
    EXPECT_THAT(kernels, Contains("scale"));
}

TEST_P(CudaOps, EveryActivation) {
    int kind = 0;
    check(activation_count, [&](Random& /*random*/) {
        Graph graph({5, 9, 11});
        graph.outputs = {graph.add(Activate{Activation{kind++}}, {graph.add(Affine{4, 1}, {Graph::input}, 0)}, 0)};
        return graph;
    });
}

TEST_P(CudaOps, Pools) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        Pool pool = max_pool(one_of(random, {2, 3, 5, 13}), random.between(1, 3));
        if (random.between(0, 2) == 0) pool.window = Window::covering(graph.shape(input));
        const ValueId mean = graph.add(Pool{Pool::Kind::mean, pool.window}, {input}, 0);
        return graph.add(Concat{}, {graph.add(pool, {input}, 0), mean}, 0);
    });
    EXPECT_THAT(kernels, IsSupersetOf({"pool", "pool by axes"}));
}

TEST_P(CudaOps, SumsAndProducts) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const auto [channels, height, width] = graph.shape(input);
        const Shape shape{one_of(random, {1, channels}), one_of(random, {1, height}), one_of(random, {1, width})};
        const ValueId product = graph.add(Multiply{}, {input, graph.add(Slice{shape}, {input}, 0)}, 0);
        const ValueId sum = graph.add(Add{}, {product, add_constant(graph, graph.shape(input))}, 0);
        return graph.add(Activate{some_activation(random)}, {sum}, 0);
    });
    EXPECT_THAT(kernels, IsSupersetOf({"multiply", "add"}));
}

TEST_P(CudaOps, OpsThatMoveValues) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const auto lattice = [&] { return Lattice{random.between(0, 2), random.between(1, 2)}; };
        const auto [channels, height, width] = graph.shape(input);
        const Shape whole{2 * channels + 2, 2 * height + 2, 2 * width + 2};
        ValueId value = graph.add(Pad{whole, lattice(), lattice(), lattice()}, {input}, 0);
        value = graph.add(Slice{graph.shape(input), lattice(), lattice(), lattice()}, {value}, 0);
        value = graph.add(Concat{}, {value, graph.add(Concat{}, {input, value, input}, 0)}, 0);
        value = graph.add(Permute{{width, 4 * channels, height}, {4 * channels, height, width}, {2, 0, 1}}, {value}, 0);
        return graph.add(Upsample{random.between(2, 3)}, {value}, 0);
    });
    EXPECT_THAT(kernels, IsSupersetOf({"gather", "copy", "upsample"}));
}

TEST_P(CudaOps, Resizing) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    return graph.add(some_resize(random), {input}, 0);
                }),
                Contains("resize"));
}

TEST_P(CudaOps, LayerNormsAndSlopes) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& /*random*/) {
        return graph.add(Concat{}, {add_layer_norm(graph, input), add_prelu(graph, input)}, 0);
    });
    EXPECT_THAT(kernels, IsSupersetOf({"layer norm", "prelu"}));
}

TEST_P(CudaOps, Attention) {
    const auto kernels = check(8, [](Random& random) {
        Graph graph(small_shape(random));
        graph.outputs = {add_attention(graph, Graph::input, 4, random)};
        return graph;
    });
    EXPECT_THAT(kernels, Contains("attention"));
}

TEST_P(CudaOps, Normalisations) {
    check_op([](Graph& graph, ValueId input, Random& random) {
        const auto numerator = NormalizeChannels::Numerator{random.between(0, 2)};
        const Softmax softmax{one_of(random, {1, graph.shape(input).channels}), 0.7F};
        return graph.add(Concat{},
                         {graph.add(NormalizeChannels{numerator}, {input}, 0), graph.add(softmax, {input}, 0)}, 0);
    });
}

INSTANTIATE_TEST_SUITE_P(, CudaOps, ::testing::Values("fp32", "fp16"), [](const auto& each) { return each.param; });

// Only in fp32: in 16 bits a value near halfway between two steps often goes to the other one.
class CudaRounding : public CudaOps {};

TEST_P(CudaRounding, AloneAndAfterAConvolution) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const ValueId rounded = graph.add(Quantize{{0.01F, 100}}, {input}, 0);
        const ValueId sums = add_convolution(graph, rounded, few_channels(random), padded(3));
        return graph.add(max_pool(2, 2), {graph.add(Quantize{{0.05F, 30}}, {sums}, 0)}, 0);
    });
    EXPECT_THAT(kernels, Contains("round"));
}

INSTANTIATE_TEST_SUITE_P(, CudaRounding, ::testing::Values("fp32"), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dusknet::testing
