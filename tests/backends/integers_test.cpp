#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <map>

#include "backends/networks.h"

// The cpu backend's kernels for bytes against blas's plain integer sums, for each instruction set of the machine.

namespace dusknet::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::Not;

class ListedParameters : public Parameters {
public:
    explicit ListedParameters(std::map<ParameterId, std::vector<float>> arrays) : arrays_(std::move(arrays)) {}

    void read(ParameterId id, int64_t first, std::span<float> values) const override {
        std::copy_n(arrays_.at(id).begin() + first, values.size(), values.begin());
    }

private:
    std::map<ParameterId, std::vector<float>> arrays_;
};

/// Values that are never close to halfway between two steps of a binary grid.
Tensor clear_input(Shape shape, uint64_t seed) {
    Tensor input = some_input(shape, seed);
    for (float& value : input.values) value = (std::floor(value * 256) + 0.5F) / 256;
    return input;
}

/// Builds a quantized graph. Scales are powers of two and zero points are even, so that both backends round the same
/// way until the last step.
struct Builder {
    Random& random;
    Graph graph;
    std::map<ParameterId, std::vector<float>> arrays;

    Builder(Random& source, Shape input) : random(source), graph(input) {}

    ValueId add(const Op& op, std::vector<ValueId> inputs) { return graph.add(op, std::move(inputs), 0); }
    QuantParams binary_qparams() { return {1.0F / 64, 2 * one_of(random, {0, 127, 64, random.between(30, 100)})}; }
    QuantParams any_qparams() { return {random.uniform(0.01F, 0.03F), random.between(0, 200)}; }
    ValueId rounded(ValueId value) { return add(Quantize{binary_qparams()}, {value}); }

    ParameterId array(int64_t rows, int64_t columns, const std::function<float()>& next) {
        const ParameterId id = graph.declare({.rows = rows, .columns = columns});
        std::ranges::generate(arrays[id] = std::vector<float>(rows * columns), next);
        return id;
    }

    ValueId constant(Shape shape) {
        return add(Constant{shape, array(shape.count(), 1,
                                         [&] { return (static_cast<float>(random.between(-500, 500)) + 0.5F) / 256; })},
                   {});
    }

    /// The input as bytes, or half the time a run of their channels.
    ValueId bytes() {
        const ValueId all = rounded(Graph::input);
        if (random.between(0, 1) == 0) return all;
        Shape shape = graph.shape(all);
        const int skipped = random.between(0, shape.channels - 1);
        shape.channels -= skipped;
        return add(Slice{shape, {.first = random.between(0, 3) == 0 ? skipped : skipped / 4 * 4}}, {all});
    }

    ValueId convolution(ValueId input, int filters, Window window, int groups = 1) {
        const int64_t depth = int64_t{graph.shape(input).channels / groups} * window.taps();
        const int exponent = -6 - std::ilogb(depth) / 2;
        Convolution op{filters, window, groups};
        op.weights = array(filters, depth, [&] { return static_cast<float>(random.between(-127, 127)); });
        op.bias = array(filters, 1, [&] { return static_cast<float>(random.between(-64, 64)) / 64; });
        op.weight_scales = array(filters, 1, [&] { return std::ldexp(1.0F, exponent - random.between(0, 1)); });
        return add(op, {input});
    }

    /// Ends the graph with a random choice of all that a convolution can take on.
    void end_after(ValueId value) {
        const int ending = random.between(0, 2);
        value = add(Activate{some_activation(random)}, {value});
        if (ending == 1) {
            const ValueId residual = constant(graph.shape(value));
            value = add(Add{}, {random.between(0, 2) == 0 ? residual : rounded(residual), value});
            value = add(Activate{some_activation(random)}, {value});
        }
        const std::optional<QuantParams> qparams =
            random.between(0, 2) == 0 ? std::nullopt : std::optional(any_qparams());
        if (qparams) value = add(Quantize{*qparams}, {value});
        if (const int side = random.between(1, 4); ending == 2) value = add(max_pool(side, side), {value});
        graph.outputs = {qparams && random.between(0, 1) == 0 ? between_neighbours(value, *qparams) : value};
    }

    /// They are written first, and a store that overruns would damage them.
    ValueId between_neighbours(ValueId value, QuantParams qparams) {
        const Shape shape = graph.shape(value);
        const auto first_new = std::ssize(graph.nodes);
        const auto neighbour = [&](int count) {
            return add(Quantize{qparams}, {rounded(constant({count, shape.height, shape.width}))});
        };
        const std::vector<ValueId> parts{neighbour(4), value, neighbour(17)};
        std::rotate(graph.nodes.begin(), graph.nodes.begin() + first_new, graph.nodes.end());
        return add(Concat{}, parts);
    }
};

class IntegerKernels : public ::testing::TestWithParam<std::string> {
protected:
    /// Checks `cases` graphs, each with the cost model's kernels and with random ones. Returns all kernels' names.
    static std::vector<std::string> check(int cases, int random_picks, const std::function<Builder(Random&)>& make) {
        std::vector<std::string> seen;
        for (int seed = 0; seed < affordable(cases) && !HasFailure(); ++seed) {
            SCOPED_TRACE(::testing::Message() << "seed " << seed);
            Random random(seed);
            const Builder built = make(random);
            const Comparison comparison(built.graph, std::make_unique<ListedParameters>(built.arrays),
                                        clear_input(built.graph.shape(Graph::input), seed));
            for (int pick = 0; pick <= random_picks; ++pick) {
                const auto names = comparison.expect_same({random.between(1, 4), GetParam()},
                                                          pick == 0 ? cpu::cheapest : any_candidate(random));
                seen.insert(seen.end(), names.begin(), names.end());
            }
        }
        return seen;
    }

    static std::vector<std::string> check_op(const std::function<ValueId(Builder&, ValueId)>& add) {
        return check(30, 0, [&](Random& random) {
            Builder builder(random, some_shape(random));
            builder.graph.outputs = {add(builder, builder.bytes())};
            return builder;
        });
    }
};

TEST_P(IntegerKernels, ConvolutionsWithAnyWindowAndGroups) {
    const auto kernels = check(60, 2, [](Random& random) {
        const auto slide = [&] {
            return Slide{one_of(random, {1, 1, 2, 3}), random.between(1, 3), random.between(0, 3), random.between(0, 3),
                         random.between(1, 2)};
        };
        const Window window{slide(), slide()};
        Builder builder(random, some_shape(random, std::max(window.y.span(), window.x.span())));
        const ValueId input = builder.bytes();
        int groups = one_of(random, {1, 1, 2, 4});
        while (builder.graph.shape(input).channels % groups != 0) --groups;
        builder.end_after(builder.convolution(input, round_up(some_channels(random), groups), window, groups));
        return builder;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.* int")));
}

TEST_P(IntegerKernels, ConvolutionsThatSuitWinograd) {
    const auto kernels = check(50, 4, [](Random& random) {
        const int padding = one_of(random, {0, 1, 1, 1, 3});
        const int channels = one_of(random, {some_channels(random), some_channels(random), random.between(130, 300)});
        Builder builder(random, {channels, random.between(3, 18), random.between(3, 18)});
        const Window window = Window::square({3, 1, padding, padding});
        builder.end_after(builder.convolution(builder.bytes(), some_channels(random), window));
        return builder;
    });
    for (const char* variant : {"winograd.*[0-9] int16", "winograd.*split.* int16", "winograd.*raw int16"}) {
        EXPECT_THAT(kernels, Contains(ContainsRegex(variant)));
    }
}

TEST_P(IntegerKernels, RawWinogradWeightsServeSeveralBlocksOfUnevenTiles) {
    Random random(0);
    Builder builder(random, {300, 18, 18});
    builder.graph.outputs = {builder.convolution(builder.rounded(Graph::input), 100, padded(3))};
    const Comparison comparison(builder.graph, std::make_unique<ListedParameters>(builder.arrays),
                                clear_input(builder.graph.shape(Graph::input), 0));
    for (const int vectors : {1, 2, 3}) {
        EXPECT_THAT(comparison.expect_same({1, GetParam()}, raw_winograd(vectors)),
                    Contains(ContainsRegex("raw int16")));
    }
}

TEST_P(IntegerKernels, DepthwiseConvolutions) {
    const auto kernels = check(60, 1, [](Random& random) {
        const int taps = one_of(random, {3, 5});
        const int padding = one_of(random, {0, 1, taps / 2, taps / 2});
        Builder builder(random, some_shape(random, taps - 2 * padding));
        const ValueId input = builder.bytes();
        const int channels = builder.graph.shape(input).channels;
        const Window window = Window::square({taps, random.between(1, 2), padding, padding});
        builder.end_after(builder.convolution(input, channels, window, channels));
        return builder;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("depthwise.* int8")));
}

TEST_P(IntegerKernels, ChainsOfLightConvolutions) {
    const auto kernels = check(30, 1, [](Random& random) {
        Builder builder(random, {some_channels(random), random.between(1, 50), random.between(1, 50)});
        const auto link = [&](ValueId input, int filters, Window window, int groups) {
            const ValueId sums = builder.convolution(input, filters, window, groups);
            return builder.rounded(builder.add(Activate{Activation::relu}, {sums}));
        };
        const int channels = some_channels(random);
        ValueId value = link(builder.bytes(), channels, padded(1), 1);
        value = link(value, channels, padded(one_of(random, {3, 5}), random.between(1, 2)), channels);
        builder.end_after(builder.convolution(value, some_channels(random), padded(1)));
        return builder;
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.* int.* > depthwise.* int8 > direct.* int")));
}

// Each pattern makes the largest product at one of Winograd's points, and the first saturates 16-bit sums of bytes.
TEST_P(IntegerKernels, TheLargestValuesNeitherSaturateNorOverflow) {
    constexpr int channels = 512;
    using Signs = std::array<int, 6>;
    for (const Signs& signs : {Signs{1, 1, 1, 1, 1, 1}, Signs{1, -1, -1, 1, 1, 1}, Signs{1, -1, 1, 1, -1, 1}}) {
        Random random(0);
        Builder builder(random, {channels, 6, 6});
        const ValueId input = builder.add(Quantize{{1, 0}}, {Graph::input});
        builder.graph.outputs = {builder.convolution(input, 16, Window::square({.taps = 3}))};
        std::ranges::fill(builder.arrays.begin()->second, 127);
        Tensor image({channels, 6, 6});
        for (size_t i = 0; i < image.values.size(); ++i) image.values[i] = signs[i % 6] == signs[i / 6 % 6] ? 255 : 0;

        const Comparison comparison(builder.graph, std::make_unique<ListedParameters>(builder.arrays), image);
        std::vector<std::string> seen(24);
        for (std::string& name : seen) name = comparison.expect_same({1, GetParam()}, any_candidate(random))[1];
        EXPECT_THAT(seen, Contains(ContainsRegex("winograd F\\(4x4.* int16")));
        EXPECT_THAT(seen, Contains(ContainsRegex("direct.* int")));
    }
}

TEST_P(IntegerKernels, SumsTooLongFor32BitsRunInFloats) {
    Random random(0);
    Builder builder(random, {4200, 4, 4});
    const ValueId input = builder.rounded(Graph::input);
    builder.graph.outputs = {builder.convolution(input, 2, Window::covering(builder.graph.shape(input)))};
    const Comparison comparison(builder.graph, std::make_unique<ListedParameters>(builder.arrays),
                                clear_input({4200, 4, 4}, 0));
    EXPECT_THAT(comparison.expect_same({1, GetParam()}), Not(Contains(ContainsRegex("direct.* int"))));
}

TEST_P(IntegerKernels, OpsThatOnlyMoveBytes) {
    const auto kernels = check_op([](Builder& builder, ValueId input) {
        Random& random = builder.random;
        const ValueId pooled = builder.add(max_pool(one_of(random, {2, 3, 5}), 1), {input});
        const ValueId larger = builder.add(Upsample{2}, {builder.add(Concat{}, {pooled, input, pooled})});
        return builder.add(Slice{builder.graph.shape(input), {}, {1, 2}, {0, 2}}, {larger});
    });
    for (const char* name : {"maxpool", "upsample", "copy"}) EXPECT_THAT(kernels, Contains(name));
}

TEST_P(IntegerKernels, SqueezeAndExcitation) {
    const auto kernels = check_op([](Builder& builder, ValueId input) {
        const ValueId mean = builder.add(Pool{Pool::Kind::mean, Window::covering(builder.graph.shape(input))}, {input});
        const ValueId gates = builder.add(Activate{Activation::logistic}, {mean});
        return builder.add(Quantize{builder.any_qparams()}, {builder.add(Multiply{}, {input, gates})});
    });
    EXPECT_THAT(kernels, Contains("multiply int8"));
}

TEST_P(IntegerKernels, SumsAndActivations) {
    const auto kernels = check_op([](Builder& builder, ValueId input) {
        const ValueId other = builder.rounded(builder.add(Activate{Activation::relu}, {input}));
        const ValueId sum = builder.add(Add{}, {input, other});
        const ValueId result = builder.add(Activate{some_activation(builder.random)}, {sum});
        return builder.add(Quantize{builder.any_qparams()}, {result});
    });
    EXPECT_THAT(kernels, Contains("add int8"));
    EXPECT_THAT(kernels, Contains("activate int8"));
}

TEST_P(IntegerKernels, AResidualThatIsTheInputAndCameThroughFloats) {
    const auto kernels = check_op([](Builder& builder, ValueId input) {
        const ValueId joined = builder.add(Concat{}, {input, input});  // in floats, unless it fills whole words
        return builder.add(Add{}, {builder.convolution(joined, builder.graph.shape(joined).channels, {}), joined});
    });
    EXPECT_THAT(kernels, Contains(ContainsRegex("direct.* int")));
}

TEST_P(IntegerKernels, ActivationsStayBytesThroughRoutesPoolsAndSums) {
    Random random(0);
    Builder builder(random, {3, 40, 40});
    const QuantParams qparams = builder.binary_qparams();
    const auto layer = [&](ValueId input) { return builder.convolution(input, 32, padded(1)); };
    const auto rounded = [&](ValueId value) { return builder.add(Quantize{qparams}, {value}); };
    const ValueId first = rounded(layer(rounded(builder.add(Affine{2, -1}, {Graph::input}))));
    const ValueId second = rounded(builder.add(Add{}, {layer(first), first}));
    builder.graph.outputs = {layer(builder.add(max_pool(2, 2), {builder.add(Concat{}, {first, second})}))};

    const Comparison comparison(builder.graph, std::make_unique<ListedParameters>(builder.arrays),
                                clear_input({3, 40, 40}, 0));
    const auto integer = ContainsRegex("direct.* int");
    EXPECT_THAT(comparison.expect_same({1, GetParam()}),
                ElementsAre("interleave int8", integer, integer, "maxpool", integer));
}

INSTANTIATE_TEST_SUITE_P(, IntegerKernels, ::testing::ValuesIn(machine_isas(Element::uint8)),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dusknet::testing
