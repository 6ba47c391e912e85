#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <numeric>

#include "backends/blas/blas.h"
#include "backends/networks.h"
#include "backends/training_pass.h"

// Each op's gradient on blas against finite differences, and on cpu against blas.

namespace dusknet::testing {
namespace {

using ::testing::Each;
using ::testing::FloatNear;

using AddOps = std::function<ValueId(Graph&, ValueId)>;

constexpr Shape small{4, 6, 5};

AddOps just(const Op& op) {
    return [op](Graph& graph, ValueId x) { return graph.add(op, {x}, 1); };
}

AddOps convolution(int filters, Window window, int groups = 1, bool normalised = false) {
    return [=](Graph& graph, ValueId x) { return add_convolution(graph, x, filters, window, groups, normalised); };
}

AddOps with_constant(const Op& op, Shape shape) {
    return [=](Graph& graph, ValueId x) { return graph.add(op, {x, add_constant(graph, shape)}, 1); };
}

std::map<std::string, AddOps> op_cases() {
    using Numerator = NormalizeChannels::Numerator;
    std::map<std::string, AddOps> cases{
        {"convolution", convolution(3, padded(3))},
        {"unpadded", convolution(3, Window::square({.taps = 3}))},
        {"overpadded", convolution(3, Window::square({2, 1, 3, 2}))},
        {"strided", convolution(3, padded(3, 2))},
        {"sparse_stride", convolution(3, {{2, 3, 1, 0}, {1, 2, 0, 0}})},
        {"dilated", convolution(3, Window::square({3, 1, 2, 2, 2}))},
        {"dilated_strided", convolution(3, Window::square({3, 2, 2, 2, 2}))},
        {"dilated_unevenly", convolution(3, {{2, 1, 1, 0, 3}, {3, 2, 0, 3, 2}})},
        {"dilated_overpadded", convolution(3, {{2, 1, 3, 4, 2}, {1, 1, 1, 0}})},
        {"depthwise_oblong", convolution(4, {{1, 1, 0, 1}, {3, 2, 3, 1, 2}}, 4)},
        {"grouped", convolution(6, padded(3), 2)},
        {"depthwise_strided", convolution(4, padded(3, 2), 4)},
        {"connected", convolution(7, Window::covering(small))},
        {"batch_norm", convolution(3, padded(3), 1, true)},
        {"affine", just(Affine{2, -1})},
        {"max_pool", just(max_pool(2, 2))},
        {"overlapping_max_pool", just(max_pool(3, 1))},
        {"mean_pool", just(Pool{Pool::Kind::mean, padded(3, 2)})},
        {"uneven_max_pool", just(Pool{Pool::Kind::max, {{3, 2, 0, 1}, {2, 3, 1, 0}}})},
        {"uneven_mean_pool", just(Pool{Pool::Kind::mean, {{3, 2, 0, 1}, {2, 3, 1, 0}}})},
        {"global_max", just(Pool{Pool::Kind::max, Window::covering(small)})},
        {"nearest", just(Resize{{7, 4}})},
        {"bilinear", just(Resize{{3, 11}, Resize::Mode::bilinear})},
        {"attention", just(Attention{1, 1, 2, 1, 0.7F})},
        {"attention_in_areas", [](Graph& graph, ValueId x) { return graph.add(Attention{2, 3, 2, 3, 0.5F}, {add_convolution(graph, x, 16, {})}, 1); }},
        {"layer_norm", add_layer_norm},
        {"prelu", add_prelu},
        {"leaky_with_any_slope", just(Prelu{0.3F})},
        {"shuffle", just(Permute{small, {2, 2, 6, 5}, {1, 0, 2, 3}})},
        {"global_mean", just(Pool{Pool::Kind::mean, Window::covering(small)})},
        {"upsample", just(Upsample{3})},
        {"slice", just(Slice{{2, 3, 2}, {1, 2}, {0, 2}, {1, 3}})},
        {"pad", just(Pad{{6, 13, 7}, {1, 1}, {1, 2}, {2, 1}})},
        {"permute", just(Permute{{12, 5, 2}, {4, 2, 3, 5}, {2, 0, 3, 1}})},
        {"softmax", just(Softmax{3, 1.5F})},
        {"normalize_relu",
         [](Graph& graph, ValueId x) {
             // A positive channel keeps each sum away from 0, where the quotient bends within one step.
             const ValueId positive = graph.add(Activate{Activation::logistic}, {add_constant(graph, {1, 6, 5})}, 1);
             return graph.add(NormalizeChannels{Numerator::relu}, {graph.add(Concat{}, {x, positive}, 1)}, 1);
         }},
        {"normalize_exp", just(NormalizeChannels{Numerator::exp})},
        {"normalize_exp_below_max", just(NormalizeChannels{Numerator::exp_below_max})},
        {"add", with_constant(Add{}, small)},
        {"multiply", with_constant(Multiply{}, small)},
        {"multiply_by_pixel", with_constant(Multiply{}, {4, 1, 1})},
        {"multiply_by_plane", with_constant(Multiply{}, {1, 6, 5})},
        {"multiply_by_row", with_constant(Multiply{}, {4, 1, 5})},
        {"multiply_by_column", with_constant(Multiply{}, {4, 6, 1})},
        {"multiply_by_number", with_constant(Multiply{}, {1, 1, 1})},
        {"concat", with_constant(Concat{}, {3, 6, 5})},
        {"square",
         [](Graph& graph, ValueId x) {
             return graph.add(Multiply{}, {x, x}, 1);
         }},
        {"double",
         [](Graph& graph, ValueId x) {
             return graph.add(Add{}, {x, x}, 1);
         }},
        {"concat_twice",
         [](Graph& graph, ValueId x) {
             return graph.add(Concat{}, {x, x}, 1);
         }},
        {"dropout",
         [](Graph& graph, ValueId x) {
             graph.layers = {{.output = x, .training = {.dropout = 0.4F}}};
             return x;
         }},
        {"local",
         [](Graph& graph, ValueId x) {
             const LocalConvolution op{2, padded(3, 2), graph.declare({.rows = 18, .columns = 36}),
                                       graph.declare({.rows = 2, .columns = 9})};
             return graph.add(op, {x}, 1);
         }},
    };
    for (int kind = 0; kind < activation_count; ++kind) {
        const Activate op{Activation{kind}};
        cases["activation_" + std::to_string(kind)] = [op](Graph& graph, ValueId x) {
            return graph.add(op, {graph.add(Affine{3}, {x}, 1)}, 1);  // wide enough to reach each piece
        };
        cases["normalised_activation_" + std::to_string(kind)] = [op](Graph& graph, ValueId x) {
            return graph.add(op, {add_convolution(graph, x, 3, {}, 1, true)}, 1);
        };
    }
    return cases;
}

/// The convolution in front makes the gradient at the op's input show in that of its own weights.
Graph behind_a_convolution(const AddOps& build) {
    Graph graph({2, small.height, small.width});
    graph.outputs = {build(graph, add_convolution(graph, Graph::input, small.channels, {}))};
    return graph;
}

double overall_norm(const std::vector<std::vector<float>>& gradients) {
    double squares = 0;
    for (const std::vector<float>& gradient : gradients) squares += norm(gradient) * norm(gradient);
    return std::sqrt(squares);
}

TEST(Gradients, AgreeWithFiniteDifferencesForEveryOp) {
    // Rounding gives a difference an error of a few epsilons / step, which is 0.2%; curvature gives it less. A kink
    // may lie within a step on one side, so the better side counts.
    constexpr float step = 0x1p-12F;
    constexpr double tolerance = 0.005;
    ThreadPool thread_pool(1);
    for (const auto& [name, build] : op_cases()) {
        TrainingPass pass(behind_a_convolution(build), 2, 1);
        const auto program = blas::compile_training(pass.graph, pass.store, {pass.images}, thread_pool);
        const double loss = pass.run(*program);
        const auto gradients = pass.gradients();
        ASSERT_GT(norm(gradients[0]), 0) << name;
        Random random(2);
        for (ParameterId id = 0; id < std::ssize(gradients); ++id) {
            const std::span<float> array = pass.store.array(id);
            const std::vector<float> original(array.begin(), array.end());
            std::vector<float> direction(array.size());
            for (float& sign : direction) sign = one_of(random, {-1.0F, 1.0F});
            const double expected = std::inner_product(direction.begin(), direction.end(), gradients[id].begin(), 0.0);
            const auto error_at = [&](float shift) {
                for (size_t i = 0; i < array.size(); ++i) array[i] = original[i] + shift * direction[i];
                return std::abs((pass.run(*program) - loss) / shift - expected);
            };
            EXPECT_LE(std::min(error_at(step), error_at(-step)), tolerance * overall_norm(gradients))
                << name << ", array " << id;
            std::ranges::copy(original, array.begin());
        }
    }
}

class CpuGradients : public ::testing::TestWithParam<std::string> {
protected:
    /// Returns the kernels' names.
    static std::vector<std::string> expect_as_on_blas(TrainingPass& pass, int threads, const cpu::Picker& pick,
                                                      int frozen_layers = 0) {
        const TrainingOptions options{pass.images, frozen_layers, GetParam()};
        ThreadPool thread_pool(threads);
        pass.run(*blas::compile_training(pass.graph, pass.store, options, thread_pool));
        const auto expected = pass.gradients();

        const auto program = cpu::compile_training_with(pick, pass.graph, pass.store, options, thread_pool);
        pass.run(*program);
        const auto actual = pass.gradients();
        pass.run(*program);
        EXPECT_TRUE(pass.gradients() == actual);

        std::vector<std::string> kernels;
        for (const Step& step : program->summary().steps) kernels.push_back(step.kernel);
        // Up to three Winograd kernels in a row, each with an error of some 1e-5.
        const double tolerance = 5e-5 * overall_norm(expected);
        for (size_t id = 0; id < expected.size(); ++id) {
            std::vector<float> error = actual[id];
            std::ranges::transform(error, expected[id], error.begin(), std::minus());
            EXPECT_LE(norm(error), tolerance) << "array " << id << " from " << ::testing::PrintToString(kernels);
        }
        return kernels;
    }

    static std::vector<std::string> check(int cases, const std::function<Graph(Random&)>& make) {
        std::vector<std::string> seen;
        for (int seed = 0; seed < affordable(cases) && !HasFailure(); ++seed) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed);
            Random random(seed);
            Graph graph = make(random);
            TrainingPass pass(std::move(graph), random.between(1, 4), seed);
            const cpu::Picker pick = seed % 3 == 0 ? cpu::cheapest : any_candidate(random);
            std::ranges::copy(expect_as_on_blas(pass, random.between(1, 3), pick), std::back_inserter(seen));
        }
        return seen;
    }

    /// A graph whose last value is a trained one, which half the time is a run of a wider value's channels. It is the
    /// same on both backends to the bit, so that they agree on which side of a kink it lies.
    static Graph starting_with(Shape shape, Random& random) {
        const int skipped = one_of(random, {0, random.between(1, 9)});
        Graph graph({shape.channels + skipped, shape.height, shape.width});
        const ValueId sum = graph.add(Add{}, {Graph::input, add_constant(graph, graph.shape(Graph::input))}, 0);
        graph.add(Slice{shape, {.first = skipped}}, {sum}, 0);
        return graph;
    }

    static std::vector<std::string> check_op(int cases, const std::function<ValueId(Graph&, ValueId, Random&)>& add) {
        return check(cases, [&](Random& random) {
            Graph graph = starting_with({some_channels(random), random.between(5, 17), random.between(5, 17)}, random);
            graph.outputs = {add(graph, graph.nodes.back().output, random)};
            return graph;
        });
    }
};

auto has_kernel(const char* prefix) { return ::testing::Contains(::testing::StartsWith(prefix)); }

TEST_P(CpuGradients, EveryOp) {
    for (const auto& [name, build] : op_cases()) {
        SCOPED_TRACE(name);
        TrainingPass pass(behind_a_convolution(build), 3, 1);
        expect_as_on_blas(pass, 2, cpu::cheapest);
    }
}

TEST_P(CpuGradients, ConvolutionsWithAnyWindowAndGroups) {
    const auto kernels = check_op(40, [](Graph& graph, ValueId x, Random& random) {
        const auto slide = [&] {
            return Slide{one_of(random, {1, 1, 2, 3, 5}), random.between(1, 3), random.between(0, 3),
                         random.between(0, 3)};
        };
        const int groups = graph.shape(x).channels % 2 == 0 ? random.between(1, 2) : 1;
        const Window window = one_of(random, {Window{}, Window{slide(), slide()}, Window{slide(), slide()}});
        return add_convolution(graph, x, groups * some_channels(random), window, groups);
    });
    EXPECT_THAT(kernels, has_kernel("direct gradient"));
}

TEST_P(CpuGradients, DilatedConvolutions) {
    check_op(20, [](Graph& graph, ValueId x, Random& random) {
        const auto slide = [&] {
            return Slide{random.between(1, 3), random.between(1, 2), random.between(0, 5), random.between(0, 5),
                         random.between(1, 2)};
        };
        const int channels = graph.shape(x).channels;
        return add_convolution(graph, x, channels, {slide(), slide()}, one_of(random, {1, channels}));
    });
}

TEST_P(CpuGradients, Attention) {
    const auto kernels =
        check_op(6, [](Graph& graph, ValueId x, Random& random) { return add_attention(graph, x, 20, random); });
    EXPECT_THAT(kernels, has_kernel("attention gradient"));
}

TEST_P(CpuGradients, FirstLayersWithFewChannels) {
    const auto kernels = check(40, [](Random& random) {
        Graph graph({one_of(random, {1, 3, 3, 8}), random.between(7, 20), random.between(7, 70)});
        const auto slide = [&] {
            return Slide{one_of(random, {2, 3, 3, 7}), random.between(1, 3), random.between(0, 4),
                         random.between(0, 4)};
        };
        graph.outputs = {add_convolution(graph, Graph::input, random.between(1, 20), Window{slide(), slide()})};
        return graph;
    });
    EXPECT_THAT(kernels, has_kernel("row gradient"));
}

TEST_P(CpuGradients, SquareConvolutions) {
    const auto kernels = check_op(24, [](Graph& graph, ValueId x, Random& random) {
        const Slide slide{one_of(random, {2, 3, 3, 3, 5}), 1, random.between(0, 2), random.between(0, 2)};
        return add_convolution(graph, x, some_channels(random), Window::square(slide));
    });
    EXPECT_THAT(kernels, has_kernel("winograd gradient"));
}

TEST_P(CpuGradients, SmallImagesAreStacked) {
    const auto kernels = check(18, [](Random& random) {
        const int channels = random.between(30, 50);
        Graph graph = starting_with({channels, random.between(3, 5), random.between(3, 5)}, random);
        const ValueId x = graph.nodes.back().output;
        const ValueId sum = graph.add(Add{}, {add_convolution(graph, x, channels, padded(3)), x}, 0);
        const Slide slide{random.between(1, 3), random.between(1, 2), random.between(0, 3), random.between(0, 3)};
        graph.outputs = {add_convolution(graph, sum, random.between(20, 40), Window::square(slide))};
        return graph;
    });
    EXPECT_THAT(kernels, ::testing::Contains(::testing::EndsWith("stacked")));
}

TEST_P(CpuGradients, DepthwiseConvolutions) {
    const auto kernels = check_op(20, [](Graph& graph, ValueId x, Random& random) {
        const int channels = graph.shape(x).channels;
        return add_convolution(graph, x, channels, padded(one_of(random, {3, 3, 5, 9}), random.between(1, 2)),
                               channels);
    });
    EXPECT_THAT(kernels, has_kernel("depthwise gradient"));
}

TEST_P(CpuGradients, WideConnectedLayers) {
    for (const int images : {1, 3, 70}) {
        const int wide = static_cast<int>(std::sqrt(cpu::Machine::detect("", 1).level2_floats)) + images;
        Graph graph({3, 2, 2});
        const ValueId first = add_convolution(graph, Graph::input, wide, Window::covering({3, 2, 2}));
        const ValueId second = graph.add(Activate{Activation::swish}, {add_convolution(graph, first, wide, {})}, 0);
        graph.outputs = {graph.add(Add{}, {add_convolution(graph, second, wide, {}), first}, 0)};
        TrainingPass pass(graph, images, 0);
        EXPECT_THAT(expect_as_on_blas(pass, 2, cpu::cheapest), has_kernel("connected"));
    }
}

TEST_P(CpuGradients, BatchNormsPoolsAndGates) {
    check_op(20, [](Graph& graph, ValueId x, Random& random) {
        const int side = random.between(2, 5);
        x = graph.add(max_pool(side, random.between(1, 3)), {graph.add(Activate{Activation::leaky}, {x}, 0)}, 0);
        x = graph.add(Activate{Activation::mish}, {add_convolution(graph, x, some_channels(random), {}, 1, true)}, 0);
        const ValueId mean = graph.add(Pool{Pool::Kind::mean, Window::covering(graph.shape(x))}, {x}, 0);
        return graph.add(Multiply{}, {x, graph.add(Activate{Activation::logistic}, {mean}, 0)}, 0);
    });
}

// Rounding may pick another of two close winners than blas does. But the loss is homogeneous in a filter, so it equals
// that filter times its gradient, if and only if the gradient was taken at the patches that won.
TEST_P(CpuGradients, AFirstPoolPassesItsDeltasToTheWinnersAlone) {
    for (int seed = 0; seed < affordable(30); ++seed) {
        Random random(seed);
        Graph graph({one_of(random, {1, 3, 3, 20}), random.between(7, 40), random.between(7, 90)});
        const Window window = padded(one_of(random, {1, 3, 7}), random.between(1, 2));
        const ValueId sums = add_convolution(graph, Graph::input, random.between(1, 40), window);
        const int side = random.between(2, 4);
        graph.outputs = {graph.add(max_pool(side, side), {graph.add(Activate{Activation::leaky}, {sums}, 0)}, 1)};

        TrainingPass pass(graph, random.between(1, 3), seed);
        ThreadPool thread_pool(random.between(1, 2));
        const auto program = cpu::compile_training_with(any_candidate(random), graph, pass.store,
                                                        {pass.images, 0, GetParam()}, thread_pool);
        pass.run(*program);
        ASSERT_TRUE(std::ranges::any_of(program->summary().steps,
                                        [](const Step& step) { return step.kernel.starts_with("winner"); }));
        const auto gradients = pass.gradients();
        const int64_t size = graph.parameters[0].columns;
        const double typical = std::sqrt(pass.images * graph.shape(graph.outputs[0]).pixels());
        for (int filter = 0; filter < graph.parameters[0].rows; ++filter) {
            const float* weights = &pass.store.array(0)[filter * size];
            const double of_bias = pass.store.array(1)[filter] * gradients[1][filter];
            EXPECT_NEAR(std::inner_product(weights, weights + size, &gradients[0][filter * size], of_bias),
                        pass.loss_by_channel[filter], 1e-4 * typical)
                << "seed " << seed;
        }
    }
}

TEST_P(CpuGradients, FrozenLayersGetNoneAndKeepTheirStatistics) {
    Graph graph({3, 9, 9});
    const ValueId frozen = add_convolution(graph, Graph::input, 5, padded(3), 1, true);
    graph.outputs = {add_convolution(graph, frozen, 4, padded(3), 1, true)};
    TrainingPass pass(graph, 2, 0);
    expect_as_on_blas(pass, 2, cpu::cheapest, 1);

    constexpr ParameterId first_mean = 3;
    constexpr ParameterId second_weights = 5;
    const std::vector<float> means = pass.store.values(first_mean, 5);
    ThreadPool thread_pool(1);
    pass.run(*cpu::compile_training(graph, pass.store, {2, 1, GetParam()}, thread_pool), 0.5F);
    EXPECT_EQ(pass.store.values(first_mean, 5), means);
    for (ParameterId id = 0; id < second_weights; ++id) EXPECT_THAT(pass.gradients()[id], Each(0));
    EXPECT_GT(norm(pass.gradients()[second_weights]), 0);
}

TEST_P(CpuGradients, RollingStatisticsMoveTowardsThoseOfTheBatch) {
    // Values uniform on 1000 +- 1.7: a mean this large would drown a naive variance.
    Graph graph({3, 60, 60});
    const auto declare = [&](ParameterRole role) { return graph.declare({.role = role, .rows = 3}); };
    const BatchNorm norm{declare(ParameterRole::bias), declare(ParameterRole::scale), declare(ParameterRole::mean),
                         declare(ParameterRole::variance)};
    graph.outputs = {graph.add(norm, {graph.add(Affine{1, 1000}, {Graph::input}, 0)}, 0)};
    TrainingPass pass(graph, 4, 0);
    std::ranges::fill(pass.store.array(norm.mean), 0);
    std::ranges::fill(pass.store.array(norm.variance), 0);
    ThreadPool thread_pool(2);
    pass.run(*cpu::compile_training(graph, pass.store, {4, 0, GetParam()}, thread_pool), 0.25F);
    EXPECT_THAT(pass.store.values(norm.mean, 3), Each(FloatNear(250, 0.01F)));
    EXPECT_THAT(pass.store.values(norm.variance, 3), Each(FloatNear(1.7F * 1.7F / 3 / 4, 0.01F)));
}

INSTANTIATE_TEST_SUITE_P(Isas, CpuGradients, ::testing::ValuesIn(machine_isas()),
                         [](const auto& isa) { return isa.param; });

}  // namespace
}  // namespace dusknet::testing
