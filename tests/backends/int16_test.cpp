#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/networks.h"

// The cpu kernels that round floats to 16 bits, for each instruction set of the machine that has them.

namespace dusknet::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

/// Picks at random among the kernels whose names have `word` and that round, if there are any.
cpu::Picker any_in_int16(Random& random, const std::string& word = "") { return any_named(random, word + ".*int16$"); }

/// Every weight is `weight`, and all else is 0.
class EqualWeights : public Parameters {
public:
    EqualWeights(const Graph& graph, float weight) : specs_(graph.parameters), weight_(weight) {}

    void read(ParameterId id, int64_t /*first*/, std::span<float> values) const override {
        std::ranges::fill(values, specs_[id].role == ParameterRole::weights ? weight_ : 0);
    }

private:
    std::vector<ParameterSpec> specs_;
    float weight_;
};

class Int16Kernels : public ::testing::TestWithParam<std::string> {
protected:
    static CompileOptions options(int threads) { return {.threads = threads, .max_isa = GetParam(), .int16 = true}; }

    /// Checks `cases` graphs, each with the cost model's kernels and with random ones. Returns all kernels' names.
    static std::vector<std::string> check(int cases, const std::string& word,
                                          const std::function<Graph(Random&)>& make) {
        std::vector<std::string> seen;
        for (int seed = 0; seed < affordable(cases) && !HasFailure(); ++seed) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed);
            Random random(seed);
            const Comparison comparison(make(random), seed);
            for (const cpu::Picker& pick : {cpu::Picker(cpu::cheapest), any_in_int16(random, word)}) {
                const auto names = comparison.expect_same(options(random.between(1, 5)), pick);
                seen.insert(seen.end(), names.begin(), names.end());
            }
        }
        return seen;
    }

    /// The output of a graph whose last kernel is in int16 and has `word` in its name.
    static Tensor output_of(const Graph& graph, const Parameters& parameters, const Tensor& input,
                            const std::string& word, int threads = 1) {
        Random random(0);
        ThreadPool thread_pool(threads);
        const auto program =
            cpu::compile_with(any_in_int16(random, word), graph, parameters, options(threads), thread_pool);
        EXPECT_THAT(program->summary().steps.back().kernel, ContainsRegex(word + ".*int16"));
        const std::unique_ptr<Runner> runner = program->make_runner();
        copy(input.view(), runner->input(0));
        std::vector<double> step_ms(program->summary().steps.size());
        runner->run(thread_pool, step_ms);
        return Tensor(runner->output(graph.outputs[0], 0));
    }

    static Graph one_convolution(Shape input, int taps) {
        Graph graph(input);
        graph.outputs = {add_convolution(graph, Graph::input, 20, Window::square({taps, 1, 0, 0}))};
        return graph;
    }

    static Tensor filled(Shape shape, float value) {
        Tensor tensor = some_input(shape, 0);
        std::ranges::fill(tensor.values, value);
        return tensor;
    }
};

TEST_P(Int16Kernels, DirectConvolutions) {
    const auto kernels = check(60, "direct", [](Random& random) {
        const bool pointwise = random.between(0, 1) == 0;
        const auto slide = [&] {
            return Slide{pointwise ? 1 : one_of(random, {1, 2, 3, 5}), one_of(random, {1, 1, 2, 3}),
                         one_of(random, {0, 0, 1, 3}), one_of(random, {0, 0, 1, 3}), random.between(1, 2)};
        };
        const Window window{slide(), slide()};
        Shape shape = some_shape(random, std::max(window.y.span(), window.x.span()));
        if (!pointwise) shape.channels = round_up(shape.channels, 8);
        Graph graph(shape);
        add_fused_convolution(graph, some_view_of_input(graph, random), some_channels(random), window, 1, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.*int16")).Times(::testing::Gt(affordable(20))));
}

TEST_P(Int16Kernels, Winograd) {
    const auto kernels = check(80, "winograd", [](Random& random) {
        const int taps = one_of(random, {2, 3, 3, 3, 3, 4, 5, 7});
        const int padding = one_of(random, {0, taps / 2, taps / 2, taps});
        Graph graph(some_shape(random, std::max(1, taps - 2 * padding)));
        const Window window = Window::square({taps, one_of(random, {1, 1, 2, 3}), padding, padding});
        add_fused_convolution(graph, some_view_of_input(graph, random), some_channels(random), window, 1, random);
        return graph;
    });
    for (const char* variant : {"winograd.*,2\\).*int16", "winograd.*,3\\).*int16", "winograd.*split int16"}) {
        EXPECT_THAT(kernels, Contains(ContainsRegex(variant)));
    }
}

TEST_P(Int16Kernels, Karatsuba) {
    EXPECT_THAT(check(40, "karatsuba", some_halving_convolution), Contains(ContainsRegex("karatsuba.*int16")));
}

TEST_P(Int16Kernels, Chains) {
    const auto kernels = check(20, "", [](Random& random) {
        Graph graph({some_channels(random), random.between(1, 50), random.between(1, 50)});
        ValueId value = add_convolution(graph, some_view_of_input(graph, random), some_channels(random), padded(1));
        const int channels = graph.shape(value).channels;
        value = add_convolution(graph, value, channels, padded(3, random.between(1, 2)), channels);
        add_fused_convolution(graph, value, some_channels(random), padded(1), 1, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("int16 > depthwise.* > direct.*int16")));
}

// Inputs that are parallel to a filter give the largest sum that their norms allow.
TEST_P(Int16Kernels, TheLargestSumsDoNotOverflow) {
    for (const auto& [channels, taps, word] : {std::tuple{1, 1, "direct"},
                                               {4, 1, "direct"},
                                               {77, 1, "direct"},
                                               {cpu::deepest_int16_product, 1, "direct"},
                                               {48, 3, "direct"},
                                               {5, 3, "winograd"},
                                               {200, 3, "winograd"}}) {
        const Shape shape{channels, taps + 2, taps + 2};
        const Graph graph = one_convolution(shape, taps);
        for (const float input : {1.0F, -3e-9F, 7e12F}) {
            SCOPED_TRACE(::testing::Message() << channels << " channels of " << input << ", " << word);
            const float sum = input * 0.3F * static_cast<float>(channels * taps * taps);
            // Equal numbers all round the same way, each by up to half a step in 255 at the greatest depth.
            EXPECT_THAT(output_of(graph, EqualWeights(graph, 0.3F), filled(shape, input), word).values,
                        Each(::testing::FloatNear(sum, std::abs(sum) * 4e-3F)));
        }
    }
}

TEST_P(Int16Kernels, ZerosAndTinyNumbersGiveAboutZero) {
    const Shape shape{32, 9, 9};
    const Graph graph = one_convolution(shape, 3);
    for (const char* word : {"direct", "winograd"}) {
        EXPECT_THAT(output_of(graph, EqualWeights(graph, 1), filled(shape, 0), word).values, Each(0.0F));
        EXPECT_THAT(output_of(graph, EqualWeights(graph, 0), filled(shape, 1), word).values, Each(0.0F));
        for (const float tiny : {1e-20F, 1e-30F, std::numeric_limits<float>::denorm_min()}) {
            EXPECT_THAT(output_of(graph, EqualWeights(graph, 1), filled(shape, tiny), word).values,
                        Each(::testing::FloatNear(0, 1e-15F)));
        }
    }
}

TEST_P(Int16Kernels, AWildPixelSpoilsOnlyWhatReadsItAndNeverPassesForANumber) {
    const Shape shape{48, 20, 20};
    for (const auto& [taps, word] : {std::pair{1, "direct"}, {3, "direct"}, {3, "winograd"}}) {
        const Graph graph = one_convolution(shape, taps);
        const RandomParameters parameters(graph.parameters);
        Tensor input = some_input(shape, 0);
        const Tensor usual = output_of(graph, parameters, input, word);
        const int side = usual.shape.width;
        for (const float wild : {NAN, INFINITY, -INFINITY, 1e30F}) {
            SCOPED_TRACE(::testing::Message() << word << " on " << wild);
            input.values[0] = wild;
            const Tensor output = output_of(graph, parameters, input, word);
            EXPECT_FALSE(std::isfinite(output.values[0]));
            for (int index = 0; index < std::ssize(output.values); ++index) {
                const bool in_first_tile = index % side < 6 && index / side % side < 6;
                if (in_first_tile) continue;
                ASSERT_EQ(output.values[index], usual.values[index]);
            }
        }
    }
}

TEST_P(Int16Kernels, HowAChainIsSharedOutDoesNotChangeTheRounding) {
    const Shape shape{32, 40, 23};
    Graph graph(shape);
    const ValueId wide = add_convolution(graph, Graph::input, 48, {});
    graph.outputs = {add_convolution(graph, add_convolution(graph, wide, 48, padded(3), 48), 32, {})};
    const RandomParameters parameters(graph.parameters);
    const Tensor input = some_input(shape, 0);
    EXPECT_EQ(output_of(graph, parameters, input, "x8", 1).values, output_of(graph, parameters, input, "x8", 4).values);
}

TEST_P(Int16Kernels, ThinLayersAndThoseThatDidNotAskStayInFloats) {
    EXPECT_THAT(Comparison(one_convolution({3, 30, 30}, 1), 0).expect_same(options(1)), Each(Not(HasSubstr("int16"))));
    EXPECT_THAT(Comparison(one_convolution({256, 9, 9}, 1), 0).expect_same({1, GetParam()}),
                Each(Not(HasSubstr("int16"))));
}

std::vector<std::string> isas_with_int16() {
    std::vector<std::string> isas = machine_isas(Element::uint8);
    std::erase_if(isas, [](const std::string& isa) { return cpu::Machine::detect(isa, 1, true).int16_units.empty(); });
    return isas;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Int16Kernels);
INSTANTIATE_TEST_SUITE_P(, Int16Kernels, ::testing::ValuesIn(isas_with_int16()),
                         [](const auto& each) { return each.param; });

TEST(Int16, RunsInFloatsWhereThereAreNoKernelsForIt) {
    Graph graph({128, 9, 9});
    graph.outputs = {add_convolution(graph, Graph::input, 128, {})};
    EXPECT_THAT(Comparison(graph, 0).expect_same({.max_isa = "generic", .int16 = true}), Each(Not(HasSubstr("int16"))));
}

}  // namespace
}  // namespace dusknet::testing
