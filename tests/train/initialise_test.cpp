#include "train/initialise.h"

#include <cmath>
#include <numeric>

#include "core/random.h"
#include "heads/detection.h"
#include "runtime/session.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::FloatNear;
using ::testing::Gt;
using ::testing::Lt;

struct Fresh {
    Graph graph;
    ParameterStore store;

    explicit Fresh(Graph network, uint64_t seed = 1) : graph(std::move(network)), store(graph.parameters) {
        initialise(graph, store, {0, static_cast<int>(graph.layers.size())}, seed);
    }

    std::vector<float> values(int layer, ParameterRole role) const {
        const auto found = std::ranges::find_if(
            graph.parameters, [&](const ParameterSpec& spec) { return spec.layer == layer && spec.role == role; });
        return store.values(static_cast<ParameterId>(found - graph.parameters.begin()), found->count());
    }

    /// For an image of noise.
    Tensor output(ValueId value) const {
        Graph tapped = graph;
        tapped.outputs = {value};
        Session session(std::make_shared<Plan>(tapped, store, PlanOptions{.threads = 1}));
        Random random(2);
        std::generate_n(session.input().data, session.input().shape.count(), [&] { return random.uniform(0, 1); });
        session.forward();
        return Tensor(session.output(value));
    }
};

const std::string first_layers =
    "[convolutional] filters=8 batch_normalize=1 activation=leaky [implicit] filters=8 mean=1 std=.1 "
    "[scale_channels] from=0 [shortcut] from=0 weights_type=per_feature [convolutional] filters=9 ";
const std::string yolo_head = " [yolo] classes=4 anchors=2,2";

TEST(Initialise, GivesEachRoleItsStart) {
    const Fresh fresh(graph_of(cfg_of({3, 10, 10}, first_layers + "activation=linear" + yolo_head)));
    EXPECT_THAT(fresh.values(0, ParameterRole::bias), Each(0));
    EXPECT_THAT(fresh.values(0, ParameterRole::scale), Each(1));
    EXPECT_THAT(fresh.values(0, ParameterRole::mean), Each(0));
    EXPECT_THAT(fresh.values(0, ParameterRole::variance), Each(1));
    EXPECT_THAT(fresh.values(0, ParameterRole::weights),
                Each(AllOf(FloatNear(0, std::sqrt(2.0F / 3)), ::testing::Ne(0))));
    EXPECT_THAT(fresh.values(1, ParameterRole::weights), Each(FloatNear(1, 0.1F)));
    EXPECT_THAT(fresh.values(3, ParameterRole::scale), Each(1));
    const float rare = std::log(0.02F / 0.98F);  // two objects in 100 cells
    const float quarter = std::log(1.0F / 3);
    EXPECT_THAT(fresh.values(4, ParameterRole::bias), near({0, 0, 0, 0, rare, quarter, quarter, quarter, quarter}));
}

TEST(Initialise, PutsThePriorBeforeALogisticActivation) {
    const Fresh fresh(
        graph_of(cfg_of({3, 10, 10}, first_layers + "activation=logistic" + yolo_head + " new_coords=1")));
    const float rare = std::log(0.03F / 0.97F);
    const float quarter = std::log(1.0F / 3);
    EXPECT_THAT(fresh.values(4, ParameterRole::bias), near({0, 0, 0, 0, rare, quarter, quarter, quarter, quarter}));
}

TEST(Initialise, TouchesOnlyItsLayersAndDependsOnTheSeed) {
    const Graph graph = graph_of(cfg_of({3, 10, 10}, first_layers + "activation=linear" + yolo_head));
    const Fresh first(graph, 1);
    const Fresh second(graph, 2);
    Fresh mixed(graph, 1);
    mixed.store.array(5 + 2)[0] = 7;  // the bias of layer 4
    initialise(graph, mixed.store, {0, 4}, 2);
    EXPECT_NE(first.values(0, ParameterRole::weights), second.values(0, ParameterRole::weights));
    EXPECT_EQ(mixed.values(0, ParameterRole::weights), second.values(0, ParameterRole::weights));
    EXPECT_EQ(mixed.values(4, ParameterRole::weights), first.values(4, ParameterRole::weights));
    EXPECT_EQ(mixed.values(4, ParameterRole::bias)[0], 7);
}

TEST(Initialise, KeepsNarrowLayersAliveWithoutBatchNorm) {
    std::string text = "[crop] crop_width=32 crop_height=32 ";
    for (const std::string keys : {"32 size=3", "4", "4", "8 size=3", "8", "8", "16 size=3", "32 size=3"}) {
        text += "[convolutional] pad=1 activation=leaky filters=" + keys + " ";
    }
    const Graph graph = graph_of(cfg_of({3, 32, 32}, text));
    for (uint64_t seed = 0; seed < 20; ++seed) {
        const std::vector<float> features = Fresh(graph, seed).output(graph.outputs.front()).values;
        const double squares = std::inner_product(features.begin(), features.end(), features.begin(), 0.0);
        const double gain = std::sqrt(3 * squares / static_cast<double>(features.size()));
        EXPECT_THAT(gain, AllOf(Gt(0.05), Lt(3))) << "seed " << seed;  // Darknet's weights would give 0.012 or so
    }
}

TEST(Initialise, StartsARunOfConvolutionsNearTheIdentity) {
    constexpr int filters = 16;
    const auto mean_own_centre = [](int repeats) {
        const std::string block = "[conv_block] filters=16 repeats=" + std::to_string(repeats);
        const std::vector<float> weights =
            Fresh(graph_of(cfg_of({filters, 8, 8}, block))).values(0, ParameterRole::weights);
        float sum = 0;
        for (int filter = 0; filter < filters; ++filter) sum += weights[(filter * filters + filter) * 9 + 4];
        return sum / filters;
    };
    EXPECT_NEAR(mean_own_centre(1), 0, 0.2);
    EXPECT_GT(mean_own_centre(2), 2);
}

TEST(Initialise, StartsCpuNetWithCentredBoxesAndNoObjects) {
    const Fresh fresh(graph_of(read_cfg(project_path("cfg/cpuNet.cfg"))));
    const Head& last = fresh.graph.heads.front();
    const std::vector<float> prior = fresh.values(last.layer - 1, ParameterRole::bias);
    const auto decoder = std::any_cast<heads::DetectionHead>(last.kind).decoder;
    EXPECT_EQ(prior[decoder.flat_index(5, 1, heads::Entries::objectness)], 0);
    EXPECT_EQ(prior[decoder.flat_index(5, 1, heads::Entries::x)], 0.5F);
    EXPECT_FLOAT_EQ(prior[decoder.flat_index(5, 1, heads::Entries::width)], std::sqrt(1.0F / 3));
}

}  // namespace
}  // namespace dusknet::testing
