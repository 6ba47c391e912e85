#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "core/random.h"
#include "heads/anchor_free.h"
#include "support/cfg.h"

// The losses of YOLOX, YOLOv5 and YOLO26. No gradient goes through a target that depends on a box, so each test of
// finite differences starts where that target has no effect on the cost.

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;

struct OneHead {
    Graph graph;
    Head head = graph.heads.at(0);
    Tensor raw{graph.shape(head.input)};
    Tensor delta{raw.shape};
    std::vector<Label> labels;

    OneHead(Shape input, std::string_view layers) : graph(with_scales_joined(graph_of(cfg_of(input, layers)))) {}

    double loss() {
        std::ranges::fill(delta.values, 0.0F);
        return head_loss(head, raw.view(), labels, 0, delta.view());
    }

    /// The deltas, times `per_delta` of their entry, must be the negative slopes of `cost`.
    void expect_slopes(const std::function<double()>& cost, const std::function<float(size_t)>& per_delta) {
        constexpr float step = 0.002F;
        loss();
        const std::vector<float> deltas = delta.values;
        for (size_t i = 0; i < deltas.size(); ++i) {
            const float value = raw.values[i];
            raw.values[i] = value - step;
            const double before = cost();
            raw.values[i] = value + step;
            const double slope = (cost() - before) / (2 * step);
            raw.values[i] = value;
            EXPECT_NEAR(deltas[i] * per_delta(i), -slope, 0.003 + 0.02 * std::abs(slope)) << "entry " << i;
        }
    }

    void expect_slopes() {
        expect_slopes([&] { return loss(); }, [](size_t /*entry*/) { return 1.0F; });
    }

    /// In a table of cells with so many `channels`: those whose `entry` is to rise.
    std::vector<int> rising(int channels, int entry) const {
        std::vector<int> cells;
        for (int cell = 0; cell * channels < std::ssize(delta.values); ++cell) {
            if (delta.values[cell * channels + entry] > 0) cells.push_back(cell);
        }
        return cells;
    }
};

/// Grids of 8x8 and 4x4, with 2 classes.
OneHead yolox() {
    const std::string branches =
        "[convolutional] filters=4 [convolutional] filters=1 [convolutional] filters=2 activation=linear ";
    return {{1, 8, 8},
            branches + "[max] stride=2 " + branches + "[yolox] boxes=0,4 objectness=1,5 scores=2,6 classes=2"};
}

TEST(Yolox, DeltasAreTheGradient) {
    OneHead test = yolox();
    test.labels = {{0, 0.31F, 0.42F, 0.33F, 0.27F}, {1, 0.66F, 0.7F, 0.55F, 0.5F}};
    Random random(1);
    for (size_t i = 0; i < test.raw.values.size(); ++i) test.raw.values[i] = i % 7 < 5 ? random.uniform(0.3F, 1) : 0;
    test.expect_slopes();
    EXPECT_GE(test.rising(7, 4).size(), 4);
}

TEST(Yolox, ALabelTakesAsManyCellsAsItsOverlapsAddUpTo) {
    OneHead test = yolox();
    test.labels = {{1, 3.5F / 8, 3.5F / 8, 0.125F, 0.125F}};
    for (size_t i = 0; i < test.raw.values.size(); ++i) test.raw.values[i] = i % 7 < 2 ? 0.5F : 0;
    test.loss();
    EXPECT_THAT(test.rising(7, 4), ElementsAre(27));  // an IoU of 1, and 0.25 at the other scale

    test.raw.values[26 * 7] = 1.5F;  // the cell to the left now has the same box
    test.loss();
    EXPECT_THAT(test.rising(7, 4), ElementsAre(26, 27));
    EXPECT_THAT(test.rising(7, 6), ElementsAre(26, 27));
    EXPECT_THAT(test.rising(7, 5), ElementsAre());
}

TEST(Yolox, DivergenceShowsInTheCost) {
    OneHead test = yolox();
    test.labels = {{1, 0.5F, 0.5F, 0.3F, 0.3F}};
    std::ranges::fill(test.raw.values, NAN);
    EXPECT_TRUE(std::isnan(test.loss()));
}

/// A grid of 4x4 over 32x32 pixels, with one class.
OneHead yolov5() {
    OneHead test({1, 32, 32},
                 "[max] size=8 stride=8 [convolutional] filters=12 activation=logistic "
                 "[yolo] classes=1 num=2 anchors=12,12,2,12 new_coords=1 scale_x_y=2 loss=yolov5");
    test.labels = {{0, 0.29F, 0.69F, 0.33F, 0.34F}};
    std::ranges::fill(test.raw.values, 0.5F);
    return test;
}

TEST(Yolov5, DeltasAreTheGradient) { yolov5().expect_slopes(); }

TEST(Yolov5, ALabelTrainsAnchorsOfItsSizeInThreeCells) {
    OneHead test = yolov5();
    test.loss();
    std::vector<int> places;
    for (int place = 0; place < 32; ++place) {
        if (test.delta.view().at(place / 16 * 6 + 5, place % 16 / 4, place % 4) > 0) places.push_back(place);
    }
    EXPECT_THAT(places, ElementsAre(8, 9, 13));  // its own cell is 9, and the second anchor is too narrow
}

TEST(Yolov5, SaturatedEntriesGiveFiniteDeltas) {
    OneHead test = yolov5();
    for (const float value : {0.0F, 1.0F}) {
        std::ranges::fill(test.raw.values, value);
        EXPECT_TRUE(std::isfinite(test.loss()));
        EXPECT_TRUE(all_finite(test.delta.values));
    }
}

/// A grid of 8x8, with one class and no bins.
OneHead yolo26(const std::string& net, const std::string& keys) {
    OneHead test({1, 8, 8}, net + " [convolutional] filters=4 [convolutional] filters=1 " +
                                "[anchor_free] boxes=0 scores=1 classes=1 bins=1 " + keys);
    test.labels = {{0, 0.46F, 0.41F, 0.5F, 0.49F}};
    for (size_t i = 0; i < test.raw.values.size(); ++i) test.raw.values[i] = i % 5 < 4 ? 1.6F : -9;
    return test;
}

TEST(Yolo26, TheDeltasOfDistancesAreTheGradient) {
    OneHead test = yolo26("", "top_cells=1 cls_normalizer=0");
    const auto weight = [&] {
        return std::any_cast<heads::AnchorFreeHead>(test.head.kind)
            .assign(test.head, test.raw.values, test.labels)
            .at(0)
            .score;
    };
    test.expect_slopes([&] { return test.loss() / weight(); }, [&](size_t /*entry*/) { return 1 / weight(); });
    EXPECT_THAT(test.rising(5, 2), ElementsAre(27));
}

TEST(Yolo26, WithoutNmsOnlyOneCellLearnsToScoreALabel) {
    OneHead with_nms = yolo26("", "");
    with_nms.loss();
    EXPECT_EQ(with_nms.rising(5, 4).size(), 10);

    OneHead without = yolo26("nms=1", "");
    without.loss();
    EXPECT_THAT(without.rising(5, 4), ElementsAre(27));
    for (size_t i = 0; i < without.delta.values.size(); i += 5)
        EXPECT_EQ(without.delta.values[i], with_nms.delta.values[i]);
}

}  // namespace
}  // namespace dusknet::testing
