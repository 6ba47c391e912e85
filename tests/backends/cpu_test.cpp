#include <gmock/gmock.h>

#include <functional>

#include "backends/networks.h"
#include "support/files.h"

// Every cpu kernel against blas, on seeded random shapes, for each instruction set of the machine.

namespace dusknet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

class CpuKernels : public ::testing::TestWithParam<std::string> {
protected:
    /// Checks `cases` graphs, each with the cost model's kernels and with random ones. Returns all kernels' names.
    static std::vector<std::string> check(int cases, int random_picks, const std::function<Graph(Random&)>& make) {
        std::vector<std::string> seen;
        const auto note = [&](const std::vector<std::string>& names) {
            seen.insert(seen.end(), names.begin(), names.end());
        };
        for (int seed = 0; seed < affordable(cases) && !HasFailure(); ++seed) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed);
            Random random(seed);
            const Comparison comparison(make(random), seed);
            note(comparison.expect_same({random.between(1, 5), GetParam()}));
            for (int pick = 0; pick < random_picks; ++pick)
                note(comparison.expect_same({random.between(1, 5), GetParam()}, any_candidate(random)));
        }
        return seen;
    }

    /// For an op with one or two inputs.
    static std::vector<std::string> check_op(const std::function<ValueId(Graph&, ValueId, Random&)>& add) {
        return check(40, 0, [&](Random& random) {
            Graph graph(some_shape(random));
            graph.outputs = {add(graph, some_view_of_input(graph, random), random)};
            return graph;
        });
    }
};

TEST_P(CpuKernels, ConvolutionsWithAnyWindowAndGroups) {
    const auto kernels = check(120, 2, [](Random& random) {
        const auto slide = [&] {
            return Slide{one_of(random, {1, 1, 2, 3, 5}), random.between(1, 3), random.between(0, 3),
                         random.between(0, 3), random.between(1, 2)};
        };
        const Window window{slide(), slide()};
        Graph graph(some_shape(random, std::max(window.y.span(), window.x.span())));
        const ValueId input = some_view_of_input(graph, random);
        int groups = random.between(1, 8);
        while (graph.shape(input).channels % groups != 0) --groups;
        add_fused_convolution(graph, input, round_up(some_channels(random), groups), window, groups, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(StartsWith("direct")));
}

TEST_P(CpuKernels, ConvolutionsThatSuitWinograd) {
    const auto kernels = check(120, 3, [](Random& random) {
        const int taps = one_of(random, {2, 3, 3, 3, 3, 4, 5, 7});
        const int padding = one_of(random, {0, taps / 2, taps / 2, taps});
        Graph graph(some_shape(random, std::max(1, taps - 2 * padding)));
        Window window = Window::square({taps, one_of(random, {1, 1, 2, 3}), padding, padding});
        for (int* side : {&window.y.before, &window.y.after, &window.x.before, &window.x.after})
            *side += one_of(random, {0, 0, 0, 1});
        add_fused_convolution(graph, some_view_of_input(graph, random), some_channels(random), window, 1, random);
        return graph;
    });
    for (const char* variant :
         {"winograd.*,2\\)", "winograd.*,3\\)", "winograd.*,7\\)", "winograd.*split", "winograd.*raw"}) {
        EXPECT_THAT(kernels, Contains(ContainsRegex(variant)));
    }
}

TEST_P(CpuKernels, ConvolutionsThatSuitKaratsuba) {
    std::vector<std::string> kernels;
    for (int seed = 0; seed < affordable(60) && !HasFailure(); ++seed) {
        SCOPED_TRACE(::testing::Message() << "seed " << seed);
        Random random(seed);
        const Comparison comparison(some_halving_convolution(random), seed);
        const CompileOptions options{random.between(1, 5), GetParam()};
        std::ranges::copy(comparison.expect_same(options, any_named(random, "^karatsuba")),
                          std::back_inserter(kernels));
    }
    EXPECT_THAT(kernels, IsSupersetOf({ContainsRegex("karatsuba.*t[0-9]+$"), ContainsRegex("karatsuba.*split")}));
}

TEST_P(CpuKernels, ADirectFirstLayerInterleavesTheImageItself) {
    for (const int padding : {0, 1}) {
        Graph graph({3, 37, 41});
        graph.outputs = {add_convolution(graph, Graph::input, 16, Window::square({3, 3, padding, padding}))};
        EXPECT_THAT(Comparison(graph, 0).expect_same({3, GetParam()}), ElementsAre(StartsWith("direct")));
    }
}

// Under a pool, the larger tiles of a strided layer have two more points, which are not a pair.
TEST_P(CpuKernels, RawWinogradWeightsServeSeveralBlocksOfUnevenTiles) {
    for (const int stride : {1, 2}) {
        for (const int pool : {1, 2}) {
            Graph graph({160 / stride / stride, 22 * stride, 22 * stride});
            const ValueId convolved = add_convolution(graph, Graph::input, 100, padded(3, stride));
            graph.outputs = {pool == 1 ? convolved : graph.add(max_pool(pool, pool), {convolved}, 0)};
            const Comparison comparison(graph, 0);
            for (const int vectors : {1, 2, 3}) {
                EXPECT_THAT(comparison.expect_same({1, GetParam()}, raw_winograd(vectors)), Contains(EndsWith("raw")));
            }
        }
    }
}

TEST_P(CpuKernels, DepthwiseConvolutions) {
    const auto kernels = check(100, 1, [](Random& random) {
        const int taps = one_of(random, {3, 5, 7});
        const int padding = one_of(random, {0, 1, taps / 2, taps / 2});
        Graph graph(some_shape(random, taps - 2 * padding));
        const ValueId input = some_view_of_input(graph, random);
        const int channels = graph.shape(input).channels;
        add_fused_convolution(graph, input, channels, Window::square({taps, random.between(1, 2), padding, padding}),
                              channels, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(StartsWith("depthwise")));
}

TEST_P(CpuKernels, DepthwiseConvolutionsWithAnyWindow) {
    const auto kernels = check(60, 1, [](Random& random) {
        const auto slide = [&] {
            return Slide{one_of(random, {1, 2, 3, 3, 9}), random.between(1, 3), random.between(0, 4),
                         random.between(0, 4), random.between(1, 3)};
        };
        const Window window{slide(), slide()};
        Graph graph(some_shape(random, std::max(window.y.span(), window.x.span())));
        const int channels = some_channels(random);
        const ValueId input = add_convolution(graph, Graph::input, channels, {});
        add_fused_convolution(graph, input, channels, window, channels, random);
        return graph;
    });
    EXPECT_THAT(kernels, IsSupersetOf({ContainsRegex("^depthwise"), ContainsRegex("> depthwise")}));
}

TEST_P(CpuKernels, PoolsWithUnevenWindowsAfterAConvolution) {
    check(40, 2, [](Random& random) {
        const auto slide = [&](int taps) {
            return Slide{taps, taps, random.between(0, taps - 1), random.between(0, taps - 1)};
        };
        const int taps = random.between(2, 4);
        const Pool pool{Pool::Kind::max, {slide(taps), slide(one_of(random, {taps, taps, 1, 3}))}};
        Graph graph(some_shape(random, 4));
        graph.outputs = {graph.add(pool, {add_convolution(graph, Graph::input, some_channels(random), padded(3))}, 0)};
        return graph;
    });
}

TEST_P(CpuKernels, ChainsOfLightConvolutions) {
    const auto kernels = check(80, 1, [](Random& random) {
        Graph graph({some_channels(random), random.between(1, 70), random.between(1, 70)});
        ValueId value = some_view_of_input(graph, random);
        for (int links = random.between(0, 2); links > 0; --links) {
            value = add_convolution(graph, value, some_channels(random), padded(1));
            value = graph.add(Activate{some_activation(random)}, {value}, 0);
        }
        const int channels = graph.shape(value).channels;
        const Window window = padded(one_of(random, {1, 3, 3, 5, 7}), random.between(1, 3));
        value = add_convolution(graph, value, channels * one_of(random, {1, 1, 1, 2}), window, channels);
        add_fused_convolution(graph, value, some_channels(random), padded(1), 1, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.* > depthwise.* > direct")));
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.* > direct.* > direct")));
}

TEST_P(CpuKernels, APointwiseConvolutionRunsBeforeItsUpsampling) {
    for (int seed = 0; seed < affordable(12); ++seed) {
        Random random(seed);
        Graph graph({8, random.between(1, 9), random.between(1, 9)});
        const ValueId small = add_convolution(graph, Graph::input, random.between(32, 70), {});
        const ValueId large = graph.add(Upsample{random.between(2, 3)}, {small}, 0);
        const ValueId other =
            add_constant(graph, {some_channels(random), graph.shape(large).height, graph.shape(large).width});
        const ValueId joined =
            graph.add(Concat{}, seed % 2 == 0 ? std::vector{large, other} : std::vector{other, large}, 0);
        const ValueId sums = add_convolution(graph, joined, some_channels(random), {}, 1, seed % 3 == 0);
        graph.outputs = {graph.add(Activate{some_activation(random)}, {sums}, 0)};
        const CompileOptions options{random.between(1, 3), GetParam()};
        Comparison(graph, seed).expect_same(options);

        ThreadPool thread_pool(options.threads);
        const auto program = cpu::compile(graph, RandomParameters(graph.parameters), options, thread_pool);
        double written = 0;
        double executed = 0;
        for (const Step& step : program->summary().steps) written += step.flops, executed += step.executed_flops;
        EXPECT_EQ(written, graph.flops());
        EXPECT_LT(executed, written);
    }
}

TEST_P(CpuKernels, ConvolutionsThatCoverTheirInput) {
    const auto kernels = check(30, 1, [](Random& random) {
        Graph graph({some_channels(random), random.between(1, 5), random.between(1, 5)});
        const ValueId input = some_view_of_input(graph, random);
        add_fused_convolution(graph, input, some_channels(random), Window::covering(graph.shape(input)), 1, random);
        return graph;
    });
    EXPECT_THAT(kernels, Contains(StartsWith("direct")));
}

TEST_P(CpuKernels, EveryActivationOverItsWholeRange) {
    for (int kind = 0; kind < activation_count; ++kind) {
        for (const float spread : {0.1F, 5.0F, 200.0F}) {
            SCOPED_TRACE(::testing::Message() << "activation " << kind << ", spread " << spread);
            Graph graph({37, 9, 11});
            graph.outputs = {graph.add(Activate{Activation{kind}}, {graph.add(Affine{spread}, {Graph::input}, 0)}, 0)};
            EXPECT_THAT(Comparison(graph, kind).expect_same({2, GetParam()}), Contains("activate"));
        }
    }
}

TEST_P(CpuKernels, MaxPools) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    return graph.add(max_pool(one_of(random, {2, 3, 4, 5, 13}), random.between(1, 4)), {input}, 0);
                }),
                Contains("maxpool"));
}

TEST_P(CpuKernels, GlobalMeans) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& /*random*/) {
                    return graph.add(Pool{Pool::Kind::mean, Window::covering(graph.shape(input))}, {input}, 0);
                }),
                Contains("mean"));
}

TEST_P(CpuKernels, TheMeanOfALargeFlatImage) {
    Graph graph({4, 416, 416});
    const ValueId flat = graph.add(Affine{0, 0.3F}, {Graph::input}, 0);
    graph.outputs = {graph.add(Pool{Pool::Kind::mean, Window::covering(graph.shape(flat))}, {flat}, 0)};
    EXPECT_THAT(Comparison(graph, 0).expect_same({1, GetParam()}), Contains("mean"));
}

TEST_P(CpuKernels, Sums) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    const ValueId sum = graph.add(Add{}, {input, add_constant(graph, graph.shape(input))}, 0);
                    return graph.add(Activate{some_activation(random)}, {sum}, 0);
                }),
                Contains("add"));
}

TEST_P(CpuKernels, Products) {
    EXPECT_THAT(
        check_op([](Graph& graph, ValueId input, Random& random) {
            const auto [channels, height, width] = graph.shape(input);
            const Shape shape{one_of(random, {1, channels}), one_of(random, {1, height}), one_of(random, {1, width})};
            return graph.add(Multiply{}, {input, add_constant(graph, shape)}, 0);
        }),
        Contains("multiply"));
}

TEST_P(CpuKernels, Upsampling) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    return graph.add(Upsample{random.between(2, 4)}, {input}, 0);
                }),
                Contains("upsample"));
}

TEST_P(CpuKernels, Resizing) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    return graph.add(some_resize(random), {input}, 0);
                }),
                Contains("resize"));
}

TEST_P(CpuKernels, LocalMeans) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const auto slide = [&] { return max_pool(random.between(1, 5), random.between(1, 3)).window.x; };
        return graph.add(Pool{Pool::Kind::mean, {slide(), slide()}}, {input}, 0);
    });
    EXPECT_THAT(kernels, Contains("mean").Times(affordable(40)));
}

TEST_P(CpuKernels, OpsWithATableOfChannels) {
    const auto kernels = check_op([](Graph& graph, ValueId input, Random& random) {
        const ValueId normalised = add_convolution(graph, input, some_channels(random), {}, 1, true);
        const ValueId sums = graph.nodes.back().inputs[0];  // with a second reader, they cannot absorb the batch norm
        return graph.add(
            Concat{},
            {normalised, add_prelu(graph, sums), add_layer_norm(graph, input), graph.add(Prelu{1.5F}, {input}, 0)}, 0);
    });
    EXPECT_THAT(kernels, IsSupersetOf({"scale", "prelu", "layer norm"}));
}

TEST_P(CpuKernels, Attention) {
    const auto kernels = check(16, 0, [](Random& random) {
        Graph graph({8, random.between(1, 12), random.between(1, 12)});
        graph.outputs = {add_attention(graph, Graph::input, 70, random)};
        return graph;
    });
    EXPECT_THAT(kernels, Contains("attention"));
}

TEST_P(CpuKernels, ShufflesAndBlocksOfPixelsNeedNoTable) {
    const auto kernels = check(60, 0, [](Random& random) {
        const int side = one_of(random, {2, 2, 3});
        const int depth = one_of(random, {3, 58, random.between(1, 40)});
        const int height = random.between(1, 12);
        const int width = random.between(1, 12);
        const Shape deep{side * side * depth, height, width};
        const Shape wide{depth, side * height, side * width};
        const Shape grouped{side * depth, height, width};
        const auto [input, op] = one_of<std::pair<Shape, Permute>>(
            random, {{wide, {deep, {depth, height, side, width, side}, {2, 4, 0, 1, 3}}},
                     {deep, {wide, {side, side, depth, height, width}, {2, 3, 0, 4, 1}}},
                     {grouped, {grouped, {side, depth, height, width}, {1, 0, 2, 3}}},
                     {grouped, {grouped, {depth, side, height, width}, {1, 0, 2, 3}}}});
        const int skipped = one_of(random, {0, 5});
        Graph graph({input.channels + skipped, input.height, input.width});
        const ValueId moved = graph.add(op, {graph.add(Slice{input, {.first = skipped}}, {Graph::input}, 0)}, 0);
        graph.outputs = {random.between(0, 1) == 0 ? moved
                                                   : graph.add(Concat{}, {moved, add_constant(graph, op.shape)}, 0)};
        return graph;
    });
    EXPECT_THAT(kernels, AllOf(Contains("shuffle"), Not(Contains("gather"))));
}

TEST_P(CpuKernels, ConcatsThatMustCopy) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& /*random*/) {
                    const ValueId other = graph.add(Activate{Activation::relu}, {input}, 0);
                    return graph.add(Concat{}, {other, graph.add(Concat{}, {input, other, input}, 0)}, 0);
                }),
                Contains("copy"));
}

TEST_P(CpuKernels, PadsAndSlices) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& random) {
                    const auto lattice = [&] { return Lattice{random.between(0, 2), random.between(1, 2)}; };
                    const Shape part = graph.shape(input);
                    const Shape whole{2 * part.channels + 2, 2 * part.height + 2, 2 * part.width + 2};
                    const ValueId padded = graph.add(Pad{whole, lattice(), lattice(), lattice()}, {input}, 0);
                    return graph.add(Slice{part, lattice(), lattice(), lattice()}, {padded}, 0);
                }),
                Contains("copy"));
}

TEST_P(CpuKernels, RareOpsInTheInterleavedLayout) {
    EXPECT_THAT(check_op([](Graph& graph, ValueId input, Random& /*random*/) {
                    const auto [channels, height, width] = graph.shape(input);
                    ValueId value =
                        graph.add(Permute{{width, channels, height}, {channels, height, width}, {2, 0, 1}}, {input}, 0);
                    value = graph.add(Permute{.shape = graph.shape(value)}, {value}, 0);
                    value = graph.add(Pad{{width + 1, 2 * channels, height + 2}, {1, 1}, {0, 2}, {1, 1}}, {value}, 0);
                    value = graph.add(NormalizeChannels{NormalizeChannels::Numerator::exp_below_max}, {value}, 0);
                    return graph.add(Softmax{width + 1, 0.1F}, {value}, 0);
                }),
                Contains("gather"));
}

TEST_P(CpuKernels, ConvertsAnRgbInputOnTheWayThroughItsRescaling) {
    Graph graph({3, 37, 41});
    graph.outputs = {graph.add(Affine{2, -1}, {Graph::input}, 0)};
    EXPECT_THAT(Comparison(graph, 0).expect_same({3, GetParam()}), ElementsAre("interleave"));
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels, ::testing::ValuesIn(machine_isas()),
                         [](const auto& each) { return each.param; });

TEST(Machine, CapsTheInstructionSet) {
    const cpu::Machine machine = cpu::Machine::detect("generic", 1);
    ASSERT_EQ(machine.units.size(), 1);
    EXPECT_EQ(machine.units[0].products->isa, machine_isas().back());
    EXPECT_THAT(machine_isas().back(), ::testing::AnyOf("generic", "neon"));
    EXPECT_EQ(error_from([] { cpu::Machine::detect("sse9", 1); }),
              "DUSKNET_ISA=sse9 names no instruction set; choose avx512, avx512bw, avxvnni, avx2, neondot, neon or "
              "generic");
}

}  // namespace
}  // namespace dusknet::testing
