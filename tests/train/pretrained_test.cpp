#include "train/starting_point.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/network.h"

namespace dusknet::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class PretrainedTest : public ::testing::Test {
protected:
    static constexpr int trunk_floats = 4 * 2 + 2 * 3;

    /// Layers 1 and 5 feed the heads, and layer 4 lies between them in the file.
    Graph network(int classes) const {
        const std::string head =
            fmt::format("[convolutional] filters={} size=1 [yolo] classes={} num=1 anchors=4,4", classes + 5, classes);
        const std::string trunk = "[convolutional] filters=2 size=1 batch_normalize=1 ";
        const std::string layers = trunk + head + " [route] layers=0 [convolutional] filters=1 size=1 " + head;
        return Model(folder.write("net.cfg", cfg_text({3, 8, 8}, layers))).lower({8, 8});
    }

    std::string load(const std::vector<float>& values) {
        return load_pretrained(folder.write("a.weights", weights_bytes(values)), graph, "net.cfg", store, names)
            .omission;
    }

    std::vector<float> layer(int index) const {
        std::vector<float> values;
        for (ParameterId id = 0; id < std::ssize(store.specs()); ++id) {
            if (store.specs()[id].layer == index)
                values.insert(values.end(), store.array(id).begin(), store.array(id).end());
        }
        return values;
    }

    TemporaryFolder folder;
    std::vector<std::string> names;
    Graph graph = network(2);
    ParameterStore store{graph.parameters};
};

TEST_F(PretrainedTest, OtherClassesLoadAllButTheirScores) {
    for (const int classes : {1, 80}) {
        EXPECT_THAT(load(counting(network(classes).parameter_count())), HasSubstr("scores are reset (layers 1, 5)"));
        EXPECT_EQ(layer(0), counting(trunk_floats));
        EXPECT_EQ(layer(4), counting(3, static_cast<float>(trunk_floats + 3 * (classes + 5))));
        const std::vector<float> head = layer(1);  // 7 biases, then 7 filters of 2 weights
        EXPECT_THAT(std::vector(head.begin(), head.begin() + 7), ElementsAre(14, 15, 16, 17, 18, 0, 0));
        EXPECT_EQ(head[7], trunk_floats + classes + 5);
        EXPECT_THAT(std::vector(head.end() - 4, head.end()), Each(0));
    }
}

TEST_F(PretrainedTest, AClassThatTheWeightsKnowKeepsItsFilter) {
    folder.write("a.names", "cat\ndog\ntraffic light\n");
    names = {"Traffic-Light", "fox"};
    EXPECT_THAT(load(counting(network(3).parameter_count())), HasSubstr("except for Traffic-Light"));
    const std::vector<float> head = layer(1);
    EXPECT_THAT(std::vector(head.begin(), head.begin() + 7), ElementsAre(14, 15, 16, 17, 18, 21, 0));
    EXPECT_THAT(std::vector(head.end() - 4, head.end()), ElementsAre(36, 37, 0, 0));
}

TEST_F(PretrainedTest, APartialFileLoadsItsLayers) {
    EXPECT_THAT(load(counting(trunk_floats)), HasSubstr("holds layers 0 to 0"));
    EXPECT_EQ(layer(0), counting(trunk_floats));
    EXPECT_THAT(layer(4), Each(0));
}

TEST_F(PretrainedTest, AWholeFileLoadsEverything) {
    EXPECT_EQ(load(counting(graph.parameter_count())), "");
    EXPECT_EQ(layer(5).back(), graph.parameter_count() - 1);
}

TEST_F(PretrainedTest, AnotherNetworkIsRefusedEvenIfItsLengthFits) {
    EXPECT_THAT(error_from([&] { load(counting(graph.parameter_count() + 1)); }), HasSubstr("is too long"));
    EXPECT_THAT(error_from([&] { load(counting(network(9).parameter_count(), -99)); }), HasSubstr("not for net.cfg"));
}

}  // namespace
}  // namespace dusknet::testing
