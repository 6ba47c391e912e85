#include "heads/anchor_free.h"

#include <cmath>

#include "support/cfg.h"
#include "train/initialise.h"

// test_aligned_loss.py checks the whole loss against NumPy. These are the cases that a run cannot set up.

namespace dusknet::testing {
namespace {

/// Grids of 8x8 and 4x4, with 4 bins and 2 classes. All logits are 0, so each box is three cells wide.
struct Alignment : ::testing::Test {
    static constexpr int channels = 18;

    Graph network = graph_of(cfg_of({4, 8, 8}, "[empty] [max] stride=2 [anchor_free] layers=0,1 classes=2 bins=4"));
    Graph joined = with_scales_joined(network);
    Head head = joined.heads.at(0);
    Tensor raw{joined.shape(head.input)};
    Tensor delta{raw.shape};

    double loss(const std::vector<Label>& labels) { return head_loss(head, raw.view(), labels, 0, delta.view()); }
};

TEST_F(Alignment, ScalesCompeteForALabel) {
    const std::vector<Label> labels{{0, 0.5F, 0.5F, 0.75F, 0.75F}};
    auto kind = std::any_cast<heads::AnchorFreeHead>(head.kind);
    kind.keys.top_cells = 4;
    const std::vector<heads::AssignedCell> cells = kind.assign(head, raw.values, labels);
    ASSERT_EQ(cells.size(), 4);
    for (const heads::AssignedCell& aligned : cells) {
        EXPECT_EQ(aligned.prior.grid.width, 4);
        EXPECT_FLOAT_EQ(aligned.score, 25.0F / 47);  // boxes of 6x6, a cell apart along both axes
    }
}

TEST_F(Alignment, AnImageWithoutObjectsOnlyLowersScores) {
    EXPECT_NEAR(loss({{0, 0.5F, 0.5F, 0, 0.2F}}), 0.5 * 80 * 2 * std::log(2), 1e-4);
    for (size_t i = 0; i < delta.values.size(); ++i) EXPECT_EQ(delta.values[i], i % channels < 16 ? 0 : -0.25F);
}

TEST_F(Alignment, SaturatedLogitsGiveFiniteDeltas) {
    for (size_t i = 0; i < raw.values.size(); ++i) raw.values[i] = i % 4 == 0 ? 500 : -500;  // boxes of no size
    EXPECT_TRUE(std::isfinite(loss({{1, 0.5F, 0.5F, 0.4F, 0.3F}, {0, 1, 1, 0.01F, 0.01F}})));
    for (const float value : delta.values) ASSERT_TRUE(std::isfinite(value));
}

TEST_F(Alignment, DivergenceShowsInTheCost) {
    std::ranges::fill(raw.values, NAN);
    EXPECT_TRUE(std::isnan(loss({{1, 0.5F, 0.5F, 0.9F, 0.9F}})));
}

TEST_F(Alignment, TrainingStartsWithSmallBoxesAndFewObjects) {
    ParameterStore store(network.parameters);
    initialise(network, store, {0, 3}, 0);
    for (const Head& scale : network.heads) {
        const Range arrays = std::any_cast<heads::AnchorFreeHead>(scale.kind).class_arrays;
        const std::span<float> bins = store.array(arrays.begin - 2);
        const float distance = heads::mean_bins<ScalarMath, 4>([&](int channel) { return bins[channel]; }, 0, 4)[3];
        EXPECT_THAT(distance, ::testing::FloatNear(1, 0.1F));
        EXPECT_THAT(store.values(arrays.end - 2, 2), near({-4.59512F, -4.59512F}));
    }
}

}  // namespace
}  // namespace dusknet::testing
