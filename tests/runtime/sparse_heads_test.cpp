#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "backends/networks.h"
#include "detect/boxes.h"
#include "runtime/session.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

constexpr Shape sparse_input{3, 30, 37};

std::string convolution(int filters, std::string_view keys, std::string_view activation = "swish") {
    return fmt::format("[convolutional] filters={} {} activation={} ", filters, keys, activation);
}

Graph lower_text(const std::string& layers) { return testing::graph_of(cfg_of(sparse_input, layers)); }

/// Layer 0 is the stem. Layer 1 has the class scores and layer 3 an objectness, which see only their own pixel.
std::string stem_and_scores() {
    return convolution(16, "size=1", "linear") + convolution(8, "size=1", "linear") + "[route] layers=0 " +
           convolution(1, "size=1", "linear");
}

/// Five layers from the stem, with plain convolutions or with a chain.
std::string tower(int filters, bool is_light) {
    return "[route] layers=0 " + convolution(32, "size=3 pad=1") +
           convolution(32, is_light ? "size=5 pad=1 groups=32" : "size_x=3 size_y=2 dilation=2 pads=2,1,0,3") +
           convolution(20, "size=1") + convolution(filters, "size=1", "linear");
}

Graph network_with_extras() {
    return lower_text(stem_and_scores() + tower(16, false) + tower(6, true) + tower(1, false) + tower(5, true) +
                      tower(5, false) +
                      "[anchor_free] classes=8 bins=4 scores=1 boxes=8 keypoints=13 angles=18 "
                      "masks=23 prototypes=28");
}

Graph yolox_network() {
    return lower_text(stem_and_scores() + tower(4, false) + tower(8, true) +
                      "[yolox] classes=8 objectness=3 boxes=8 scores=13");
}

Graph network_with_own_branches() {
    return lower_text(convolution(16, "size=3 pad=1") + convolution(32, "size=3 pad=1 stride=2") +
                      "[anchor_free] classes=3 layers=0,1");
}

/// One network, with and without sparse heads.
class BothWays {
public:
    explicit BothWays(Graph network, const PlanOptions& options = {.threads = 2})
        : graph(std::move(network)), whole(plan(options, false)), sparse(plan(options, true)) {}

    /// The boxes of `image` above `threshold`, having checked all that can be read of them.
    std::vector<Detection> expect_same(const Tensor& image, float threshold) {
        // Whatever a pass reads without having written it is then not a number.
        std::fill_n(sparse.input().data, image.shape.count(), NAN);
        sparse.forward();
        copy(image.view(), whole.input());
        copy(image.view(), sparse.input());
        whole.forward();
        sparse.forward({threshold});
        std::vector<Detection> expected = whole.runner().find_boxes(graph, 0, threshold, Scoring::by_class);
        std::vector<Detection> found = sparse.runner().find_boxes(graph, 0, threshold, Scoring::by_class);
        for (const Detection& box : expected) expect_same_extras(box.box_id);
        const bool misses = expected.empty() && found.empty();
        if (misses) {
            expected = {whole.runner().find_best_box(graph, 0).value()};
            found = {sparse.runner().find_best_box(graph, 0).value()};
        }
        EXPECT_EQ(found.size(), expected.size());
        for (size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
            EXPECT_EQ(found[i].box_id, expected[i].box_id);
            EXPECT_EQ(found[i].class_id, expected[i].class_id);
            expect_near(found[i].score, expected[i].score);
            for (const auto side : {&Box::x, &Box::y, &Box::width, &Box::height})
                expect_near(found[i].box.*side, expected[i].box.*side);
        }
        return misses ? std::vector<Detection>{} : found;
    }

    /// A threshold that at least `count` scores of `image` pass, and that rounding takes none across.
    float threshold_for(const Tensor& image, size_t count) {
        copy(image.view(), whole.input());
        whole.forward();
        std::vector<Detection> all = whole.runner().find_boxes(graph, 0, 0, Scoring::by_class);
        std::ranges::sort(all, std::greater(), &Detection::score);
        while (all.at(count - 1).score - all.at(count).score < 2e-5F) ++count;
        return (all[count - 1].score + all[count].score) / 2;
    }

    /// Whether the last pass made a pixel of one of the graph's outputs.
    bool has_made(ValueId value, int cell, int channel = 0) const {
        return !(std::abs(at(sparse, value, cell, channel) - at(whole, value, cell, channel)) > 1e-3F) &&
               !std::isnan(at(sparse, value, cell, channel));
    }

    const Graph graph;
    Session whole;
    Session sparse;
    float tolerance = 2e-4F;

private:
    std::shared_ptr<const Plan> plan(PlanOptions options, bool sparse_heads) const {
        options.sparse_heads = sparse_heads;
        return std::make_shared<const Plan>(graph, RandomParameters(graph.parameters), options);
    }

    static float at(const Session& session, ValueId value, int cell, int channel) {
        return session.output(value).at(channel, 0, cell);
    }

    void expect_near(float actual, float expected) const {
        EXPECT_NEAR(actual, expected, tolerance * std::max(1.0F, std::abs(expected)));
    }

    void expect_same_extras(int cell) const {
        Extras(graph.heads[0].extras).for_each_tensor([&](ValueId value) {
            for (int channel = 0; channel < graph.shape(value).channels; ++channel)
                expect_near(at(sparse, value, cell, channel), at(whole, value, cell, channel));
        });
    }
};

TEST(SparseHeads, FindTheSameBoxesWhetherNoneFewOrManyPass) {
    for (const Graph& graph : {network_with_extras(), yolox_network(), network_with_own_branches()}) {
        for (const std::string& isa : machine_isas()) {
            BothWays both(graph, {.threads = isa == "generic" ? 1 : 3, .max_isa = isa});
            const Tensor image = some_input(sparse_input, isa.size());
            for (const size_t count : {1, 5, 40, 300, 2000})
                EXPECT_GE(both.expect_same(image, both.threshold_for(image, count)).size(), count) << isa;
            EXPECT_THAT(both.expect_same(image, 1), ::testing::IsEmpty());
        }
    }
}

TEST(SparseHeads, PadAtEdgesAndCorners) {
    const auto [channels, height, width] = sparse_input;
    const std::set<int> cells{0,
                              width / 2,
                              width - 1,
                              9 * width,
                              20 * width - 1,
                              (height - 1) * width,
                              height * width - 9,
                              height * width - 1};
    for (const bool int16 : {false, true}) {
        BothWays both(network_with_extras(), {.threads = 2, .int16 = int16});
        if (int16) both.tolerance = 1e-2F;
        Tensor image = some_input(sparse_input, 1);
        for (const int cell : cells) {
            for (int channel = 0; channel < channels; ++channel) image.view().at(channel, 0, cell) = 12;
        }
        std::set<int> found;
        for (const Detection& box : both.expect_same(image, 0.995F)) found.insert(box.box_id);
        EXPECT_EQ(found, cells);
        EXPECT_FALSE(both.has_made(both.graph.heads[0].input, 15 * width + 15));
    }
}

TEST(SparseHeads, FindANearMissThatLacksTheHighestObjectness) {
    BothWays both(yolox_network());
    int lacking = 0;
    for (int seed = 0; seed < 12; ++seed) {
        both.expect_same(some_input(sparse_input, seed), 1);
        const int best = both.whole.runner().find_best_box(both.graph, 0).value().box_id;
        const std::vector<Detection> cells = both.whole.runner().find_boxes(both.graph, 0, 0, Scoring::by_objectness);
        if (std::ranges::max_element(cells, {}, &Detection::score)->box_id != best) ++lacking;
    }
    EXPECT_GT(lacking, 0);
}

TEST(SparseHeads, MakePrototypesOnlyForMasksThatAreWanted) {
    BothWays both(network_with_extras());
    const ValueId prototypes = both.graph.heads[0].extras.masks.value().prototypes;
    const Tensor image = some_input(sparse_input, 2);
    both.expect_same(image, 1);
    EXPECT_FALSE(both.has_made(prototypes, 0));
    both.sparse.forward({.threshold = 0, .masks = false});
    EXPECT_FALSE(both.has_made(prototypes, 0));
    both.sparse.forward({.threshold = 0});
    EXPECT_TRUE(both.has_made(prototypes, 0));
}

}  // namespace
}  // namespace dusknet::testing
