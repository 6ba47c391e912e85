#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/random.h"
#include "graph/fuse.h"
#include "graph/layout.h"
#include "graph/memory.h"
#include "runtime/weights_fit.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Shape block_input{8, 6, 10};

std::string conv(int filters, int size = 1, std::string_view more = "activation=swish") {
    return fmt::format("[conv] batch_normalize=1 pad=1 filters={} size={} {} ", filters, size, more);
}

std::string route(std::string_view layers) { return fmt::format("[route] layers={} ", layers); }

/// Seeded weights depend only on the sizes and the order of the arrays, so this compares the weights files too.
std::vector<float> seeded_output(const std::string& layers) {
    const TemporaryFolder folder;
    Random random(1);
    std::vector<float> values(block_input.count());
    for (float& value : values) value = random.uniform(-1, 1);
    return run_model(Model(folder.write("net.cfg", cfg_text(block_input, "[empty] " + layers))), values);
}

std::vector<int> channels_of(const std::string& text) {
    const Graph graph = graph_of(cfg_of(block_input, text));
    std::vector<int> channels;
    channels.reserve(graph.layers.size());
    for (const Layer& layer : graph.layers) channels.push_back(graph.shape(layer.output).channels);
    return channels;
}

TEST(Blocks, EachIsItsSpellingInDarknetsLayers) {
    const std::string strided = "stride=2 activation=swish";
    const std::string linear = "activation=linear";
    const std::string bottleneck = conv(4) + conv(4, 3) + "[shortcut] from=-3 ";
    const std::string pair = conv(4, 3) + conv(4, 3) + "[shortcut] from=-3 ";
    const std::string pyramid =
        "[max] size=5 " + route("-2") + "[max] size=9 " + route("-4") + "[max] size=13 " + route("-6,-5,-3,-1");
    const std::vector<std::pair<std::string, std::string>> spellings{
        {"[conv_block] filters=6 stride=2 repeats=2", conv(6, 3, strided) + conv(6, 3)},
        {"[residual] filters=4 repeats=2", conv(2) + conv(4, 3) + conv(2) + conv(4, 3) + "[shortcut] from=-3"},
        {"[residual] filters=8 shortcut=0 activation=linear", conv(4, 1, linear) + conv(8, 3, linear)},
        {"[csp] filters=8", conv(4) + route("0") + conv(4) + bottleneck + conv(4) + route("-1,1") + conv(8)},
        {"[c3] filters=8 repeats=2",
         conv(4) + bottleneck + bottleneck + route("0") + conv(4) + route("-3,-1") + conv(8)},
        {"[c2f] filters=8 repeats=2",
         conv(8) + route("-1 groups=2 group_id=1") + pair + pair + route("1,-4,-1") + conv(8)},
        {"[sppf] filters=6", conv(4) + pyramid + conv(6)},
        {"[spp_csp] filters=4", conv(4) + conv(4, 3) + conv(4) + pyramid + conv(4) + conv(4, 3) + route("0") + conv(4) +
                                    route("-3,-1") + conv(4)},
        {"[elan] filters=8 hidden=4 inner=2 repeats=3",
         conv(4) + route("0") + conv(4) + conv(2, 3) + conv(2, 3) + conv(2, 3) + route("6,4,3,1") + conv(8)},
        {"[pool_down] filters=8",
         "[max] size=2 stride=2 " + conv(4) + route("0") + conv(4) + conv(4, 3, strided) + route("-1,2")},
        {"[up_conv] filters=4", "[conv] filters=16 activation=linear [reorg] stride=2 reverse=1"},
        {"[inverted_residual] filters=8 expansion=2 size=5 stride=2 se_ratio=4 repeats=2",
         conv(16) + conv(16, 5, "groups=16 " + strided) + "[se] ratio=4 " + conv(8, 1, linear) + conv(16) +
             conv(16, 5, "groups=16 activation=swish") + "[se] ratio=4 " + conv(8, 1, linear) + "[shortcut] from=-5"},
        {"[cpunet_unit] filters=8", conv(4) + conv(4) + conv(8, 3)},
        {"[anchor_free] layers=0 classes=3 bins=3", conv(12, 3) + conv(12, 3) + "[conv] filters=12 activation=linear " +
                                                        route("0") + conv(8, 3) + conv(8, 3) +
                                                        "[conv] filters=3 activation=linear " + route("3,-1")},
    };
    for (const auto& [block, spelling] : spellings) {
        EXPECT_THAT(seeded_output(block), near(seeded_output(spelling))) << block;
    }
}

TEST(Blocks, SplitAndJoinWithoutCopying) {
    const Graph graph = to_nhwc(fuse(graph_of(
        cfg_of(block_input,
               "[c2f] filters=8 repeats=2 [c3] filters=8 [csp] filters=8 [elan] filters=8 hidden=4 repeats=4 "
               "[sppf] filters=8 [spp_csp] filters=8 [pool_down] filters=8 [anchor_free] layers=-2,-1 classes=2"))));
    const MemoryPlan memory = plan_memory(graph);
    for (const Node& node : graph.nodes) {
        const bool moves = std::holds_alternative<Concat>(node.op) || std::holds_alternative<Slice>(node.op);
        EXPECT_EQ(memory.has_nothing_to_do(graph, node), moves) << "for value " << node.output;
    }
}

TEST(Blocks, NameTheirMistakes) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"[c2f] repeats=2", "filters"},
        {"[conv_block] filters=8 size=2", "use an odd size"},
        {"[c3] filters=8 repeats=0", "repeats"},
        {"[inverted_residual] filters=16777216 expansion=64 repeats=2", "over the limit"},
        {"width_multiple=0 [c2f] filters=8", "width_multiple"},
        {"depth_multiple=0,33 [c2f] filters=8", "depth_multiple"},
        {"block_activation=prelu [c2f] filters=8", "prelu"},
        {"[empty] [anchor_free] layers=0", "classes"},
        {"[empty] [anchor_free] layers=0,0,0,0,0,0,0,0,0 classes=1", "too many scales"},
        {"[empty] [anchor_free] layers=0 classes=1 [empty]", "reads the output of the head"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_THAT(error_from([&] { graph_of(cfg_of(block_input, mistake.first)); }), HasSubstr(mistake.second));
    }
}

TEST(Proportions, RoundFiltersUpToEightsAndRepeatsToTheNearest) {
    EXPECT_EQ(Proportions{}.filters(255), 255);
    EXPECT_EQ(Proportions{.width_multiple = 0.25F}.filters(100), 32);
    EXPECT_EQ(Proportions{.width_multiple = 0.6F}.filters(80), 48);
    EXPECT_EQ(Proportions{.depth_multiple = 0.33F}.repeats(6), 2);
    EXPECT_EQ(Proportions{.depth_multiple = 0.1F}.repeats(3), 1);
    EXPECT_EQ(Proportions{.depth_multiple = 2}.repeats(1), 1);
}

TEST(Proportions, WidthScalesDarknetsConvolutionsButNotTheirScores) {
    const std::string body = "width_multiple=0.5 " + conv(64) + conv(64, 3, "groups=64") + conv(48, 3, "groups=2");
    EXPECT_THAT(channels_of(body + conv(25) + "[yolo] anchors=1,1"), ElementsAre(32, 32, 24, 25, 25));
    EXPECT_THAT(channels_of(body + conv(10) + "[avgpool] [softmax]"), ElementsAre(32, 32, 24, 10, 10, 10));
}

TEST(AnchorFreeHead, TellsTheClassesOfAWeightsFileByItsLength) {
    const auto graph_for = [](int classes) {
        return graph_of(
            cfg_of(block_input, fmt::format("[empty] [conv] filters=4 [anchor_free] layers=0,1 classes={}", classes)));
    };
    const TemporaryFolder folder;
    for (const int classes : {1, 8, 9, 100, 130}) {  // the class branch widens from 8 to 100
        const Graph other = graph_for(classes);
        const WeightsFile file(folder.write("net.weights", weights_bytes(std::vector<float>(other.parameter_count()))));
        EXPECT_EQ(classes_that_fit(graph_for(20), file), classes);
        EXPECT_EQ(parameters_for_classes(graph_for(20), classes), other.parameters);
    }
}

}  // namespace
}  // namespace dusknet::testing
