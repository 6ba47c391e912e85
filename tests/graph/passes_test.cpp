#include <gmock/gmock.h>

#include "backends/networks.h"
#include "graph/differentiate.h"
#include "graph/fold.h"
#include "graph/fuse.h"
#include "graph/layout.h"
#include "graph/memory.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;

/// Convolution, batch norm and activation, as one [convolutional] layer.
ValueId add_unit(Graph& graph, ValueId input, int filters, Activation activation = Activation::leaky) {
    const int layer = static_cast<int>(graph.nodes.size());
    return graph.add(Activate{activation}, {add_convolution(graph, input, filters, padded(3), 1, true)}, layer);
}

ValueId add_inverted_residual(Graph& graph, ValueId input, int inner) {
    const ValueId expanded = add_convolution(graph, input, inner, padded(1));
    const ValueId filtered = add_convolution(graph, expanded, inner, padded(3), inner);
    return graph.add(Add{}, {add_convolution(graph, filtered, graph.shape(input).channels, padded(1)), input}, 0);
}

const FusedConvolution& fused_in(const Node& node) { return std::get<FusedConvolution>(node.op); }

TEST(Differentiate, AFrozenLayerCostsOnlyItsForwardPass) {
    Graph graph({3, 8, 8});
    graph.outputs = {add_unit(graph, add_unit(graph, Graph::input, 5), 4)};
    const auto ops_on_the_first_units_output = [&](int frozen_layers) {
        const Graph passes = differentiate(graph, {.frozen_layers = frozen_layers}).graph;
        return std::ranges::count_if(passes.nodes, [&](const Node& node) {
            return passes.shape(node.output) == Shape{5, 8, 8};
        });
    };
    EXPECT_EQ(ops_on_the_first_units_output(1), 3);  // the convolution, the batch norm and the activation
    EXPECT_GT(ops_on_the_first_units_output(0), 3);
}

TEST(Fuse, MergesALayerAndItsPoolAndRemembersBothLayers) {
    Graph graph({3, 8, 8});
    graph.outputs = {graph.add(max_pool(2, 2), {add_unit(graph, Graph::input, 4)}, 7)};
    const Graph fused = fuse(graph);
    ASSERT_EQ(fused.nodes.size(), 1);
    EXPECT_TRUE(fused_in(fused.nodes[0]).folded_norm && fused_in(fused.nodes[0]).post_ops.max_pool);
    EXPECT_EQ(fused_in(fused.nodes[0]).post_ops.activation, Activation::leaky);
    EXPECT_THAT(fused.nodes[0].layers, ElementsAre(0, 7));
    EXPECT_EQ(fused.nodes[0].output, graph.outputs[0]);
    EXPECT_EQ(fused.flops(), graph.flops());
    EXPECT_EQ(fuse_batch_norms(graph).nodes.size(), 3);
}

TEST(Fuse, LeavesAloneWhatSomeoneElseReads) {
    Graph graph({3, 8, 8});
    const ValueId unit = add_unit(graph, Graph::input, 4);
    graph.outputs = {graph.add(max_pool(2, 2), {unit}, 1), unit};
    EXPECT_EQ(fuse(graph).nodes.size(), 2);
}

TEST(Fuse, NeverPoolsBeforeAnActivationThatDips) {
    Graph graph({3, 8, 8});
    graph.outputs = {graph.add(max_pool(2, 2), {add_unit(graph, Graph::input, 4, Activation::mish)}, 1)};
    EXPECT_EQ(fuse(graph).nodes.size(), 2);
}

TEST(Fuse, RunsAConvolutionAfterTheResidualThatItAdds) {
    Graph graph({4, 8, 8});
    const ValueId early = add_unit(graph, Graph::input, 4);
    const ValueId late = graph.add(max_pool(3, 1), {Graph::input}, 1);
    graph.outputs = {graph.add(Add{}, {early, late}, 2)};
    const Graph fused = fuse(graph);
    ASSERT_EQ(fused.nodes.size(), 2);
    EXPECT_THAT(fused.nodes[1].inputs, ElementsAre(Graph::input, late));
    EXPECT_TRUE(fused_in(fused.nodes[1]).post_ops.adds_residual);
}

TEST(Fuse, LowersWhatHasNothingToAbsorbToo) {
    Graph graph({4, 8, 8});
    const ValueId convolved = add_convolution(graph, Graph::input, 4, padded(1));
    graph.outputs = {convolved, graph.add(Add{}, {convolved, Graph::input}, 1)};
    const Graph fused = fuse(graph);
    ASSERT_EQ(fused.nodes.size(), 2);
    EXPECT_TRUE(std::holds_alternative<FusedConvolution>(fused.nodes[0].op));
    EXPECT_TRUE(std::holds_alternative<FusedAdd>(fused.nodes[1].op));
}

TEST(Chain, TakesAWholeBlockUnlessThreadsHaveTooFewRows) {
    Graph graph({4, 16, 16});
    graph.outputs = {add_inverted_residual(graph, add_inverted_residual(graph, Graph::input, 24), 24)};
    const auto nodes_for = [&](int threads) { return chain_light_convolutions(fuse(graph), threads).nodes.size(); };
    EXPECT_EQ(nodes_for(2), 2);
    EXPECT_EQ(nodes_for(8), 4);
    EXPECT_EQ(nodes_for(32), 6);
    EXPECT_EQ(chain_light_convolutions(fuse(graph), 2).flops(), graph.flops());
}

TEST(Fuse, LeavesAHugePoolAlone) {
    Graph graph({3, 8, 8});
    graph.outputs = {graph.add(max_pool(1024, 1024), {add_unit(graph, Graph::input, 4)}, 1)};
    EXPECT_EQ(fuse(graph).nodes.size(), 2);
}

TEST(Fold, ScalesEachFilterByItsBatchNorm) {
    Graph graph({2, 4, 4});
    graph.outputs = {add_convolution(graph, Graph::input, 3, padded(1), 1, true)};
    const auto op = std::get<Convolution>(fuse_batch_norms(graph).nodes[0].op);
    const BatchNorm norm = op.folded_norm.value();
    const RandomParameters parameters(graph.parameters);
    const auto last = [&](ParameterId id) { return parameters.values(id, graph.parameters[id].count()).back(); };
    const float factor = last(norm.scale) / std::sqrt(last(norm.variance) + 1e-5F);

    const FoldedWeights folded(op, 2, parameters);
    EXPECT_FLOAT_EQ(folded.read_all().back(), factor * last(op.weights));
    EXPECT_NEAR(folded.bias().back(), last(norm.bias) - factor * last(norm.mean), 1e-7);
}

TEST(Memory, AChainNeedsRoomForItsInputAndTwoLinks) {
    Graph graph({16, 4, 4});
    ValueId value = Graph::input;
    for (int layer = 0; layer < 10; ++layer) value = graph.add(Activate{Activation::relu}, {value}, layer);
    graph.outputs = {value};
    EXPECT_EQ(plan_memory(graph).arena_bytes, 3 * 256 * sizeof(float));
}

TEST(Memory, BytesHaveStridesInBytesAndPixelsOfWholeWords) {
    Graph graph({10, 2, 2});
    const ValueId whole = graph.add(Quantize{}, {Graph::input}, 0);
    const ValueId part = graph.add(Slice{{5, 2, 2}, {.first = 4}}, {whole}, 1);
    graph.outputs = {part};
    graph = to_nhwc(graph);
    graph.values[whole].element = graph.values[part].element = Element::uint8;
    const MemoryPlan plan = plan_memory(graph);
    EXPECT_EQ(plan.placements[part], (Placement{plan.placements[whole].offset + 4, 1, 12}));
    EXPECT_EQ(plan.placements[Graph::input].channel_stride, 4 * sizeof(float));
}

TEST(Memory, NhwcRoutesCopyNothing) {
    Graph graph({8, 4, 4});
    const ValueId whole = add_unit(graph, Graph::input, 8);
    const ValueId half = graph.add(Slice{{4, 4, 4}, {.first = 4}}, {whole}, 1);
    graph.outputs = {graph.add(Concat{}, {whole, add_unit(graph, half, 6)}, 3)};
    const auto idle_nodes = [](const Graph& laid_out) {
        const MemoryPlan plan = plan_memory(laid_out);
        return std::ranges::count_if(laid_out.nodes,
                                     [&](const Node& node) { return plan.has_nothing_to_do(laid_out, node); });
    };
    EXPECT_EQ(idle_nodes(to_nhwc(graph)), 2);
    EXPECT_EQ(idle_nodes(graph), 0);
}

/// Branches that fork and join at random, to try fusion, aliasing and the reuse of memory together.
Graph random_network(Random& random) {
    Graph graph({random.between(1, 9), random.between(1, 20), random.between(1, 12)});
    std::vector<ValueId> pool{Graph::input};
    const auto recent = [&] { return pool.end()[-random.between(1, std::min(4, static_cast<int>(pool.size())))]; };
    for (int layer = 0; layer < 16; ++layer) {
        const ValueId input = recent();
        Shape shape = graph.shape(input);
        const int kind = shape.channels > 60 ? 0 : random.between(0, 7);
        if (kind == 0) pool.push_back(add_unit(graph, input, random.between(1, 24)));
        if (kind == 1) pool.push_back(graph.add(Add{}, {add_unit(graph, recent(), shape.channels), input}, layer));
        if (kind == 2) pool.push_back(graph.add(Concat{}, {input, recent()}, layer));
        if (kind == 3) pool.push_back(graph.add(max_pool(2, 1), {input}, layer));
        if (kind == 6) pool.push_back(add_convolution(graph, input, random.between(1, 24), padded(1)));
        if (kind == 7) pool.push_back(add_inverted_residual(graph, input, random.between(2, 40)));
        if (kind == 5) {
            const ValueId mean = graph.add(Pool{Pool::Kind::mean, Window::covering(shape)}, {input}, layer);
            pool.push_back(
                graph.add(Multiply{}, {input, graph.add(Activate{Activation::logistic}, {mean}, layer)}, layer));
        }
        if (kind == 4) {
            const int first = random.between(0, shape.channels - 1);
            shape.channels = random.between(1, shape.channels - first);
            pool.push_back(graph.add(Slice{shape, {.first = first}}, {input}, layer));
        }
    }
    graph.outputs = {pool.back(), recent(), pool[pool.size() / 2]};
    return graph;
}

TEST(Passes, KeepTheMeaningOfRandomNetworks) {
    for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(::testing::Message() << "seed " << seed);
        Random random(seed);
        Comparison(random_network(random), seed).expect_same({.threads = 1 + seed % 3});
    }
}

}  // namespace
}  // namespace dusknet::testing
