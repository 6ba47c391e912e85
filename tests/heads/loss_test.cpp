#include <cmath>
#include <functional>

#include "core/random.h"
#include "heads/yolo.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

using namespace heads;
using ::testing::Each;

constexpr int64_t late = 1'000'000;  // images seen: past every rule for the start of training

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double squared(double x) { return x * x; }
double cross_entropy(double logit, double target) { return std::log1p(std::exp(logit)) - target * logit; }

/// A head that is fed by the input of its network, so its anchors are in cells.
struct Trial {
    Head head;
    Tensor raw;
    Tensor delta;

    Trial(Shape shape, const std::string& text) : head(graph_of(cfg_of(shape, text)).heads.at(0)), raw(shape) {}

    void randomise(float low, float high, uint64_t seed = 1) {
        Random random(seed);
        for (float& value : raw.values) value = random.uniform(low, high);
    }

    float& at(int channel, int y = 0, int x = 0) { return raw.view().at(channel, y, x); }

    /// Runs on interleaved views with gaps between their pixels.
    double run(const std::vector<Label>& labels, int64_t seen = late) {
        const int stride = raw.shape.channels + 3;
        std::vector<float> input(raw.shape.pixels() * stride, NAN);
        std::vector<float> output(input.size());
        const View in{input.data(), raw.shape, 1, stride};
        const View out{output.data(), raw.shape, 1, stride};
        copy(raw.view(), in);
        const double cost = head_loss(head, in, labels, seen, out);
        delta = Tensor(out);
        return cost;
    }

    std::vector<float> deltas(int first, int count, int y = 0, int x = 0) const {
        std::vector<float> values(count);
        for (int i = 0; i < count; ++i) values[i] = delta.view().at(first + i, y, x);
        return values;
    }

    double squared_deltas() const {
        double sum = 0;
        for (const float value : delta.values) sum += squared(value);
        return sum;
    }

    void expect_descent_of(const std::function<double()>& loss) {
        constexpr float step = 1.0F / 256;
        for (size_t i = 0; i < raw.values.size(); ++i) {
            const float kept = std::exchange(raw.values[i], raw.values[i] + step);
            const double above = loss();
            raw.values[i] = kept - step;
            EXPECT_NEAR(delta.values[i], (loss() - above) / (2 * step), 2e-4) << "element " << i;
            raw.values[i] = kept;
        }
    }
};

TEST(YoloLoss, DescendsCrossEntropyAndSquaredError) {
    Trial trial({14, 2, 4}, "[yolo] classes=2 num=2 anchors=3,2,1,1 ignore_thresh=1");
    trial.randomise(-2, 2);
    const double cost = trial.run({{1, 0.55F, 0.8F, 0.3F, 0.4F}});
    EXPECT_NEAR(cost, trial.squared_deltas(), 1e-5);
    trial.expect_descent_of([&] {
        const auto own = [&](int entry) { return trial.at(7 + entry, 1, 2); };
        double loss = cross_entropy(own(5), 0) + cross_entropy(own(6), 1) - own(4);
        for (int i = 0; i < 16; ++i) loss += cross_entropy(trial.at(i / 8 * 7 + 4, i % 2, i / 2 % 4), 0);
        const double sizes = squared(own(2) - std::log(1.2)) + squared(own(3) - std::log(0.8));
        return loss + 0.75 * (2 - 0.12) * (cross_entropy(own(0), 0.2) + cross_entropy(own(1), 0.6) + sizes / 2);
    });
}

// With zeros as input, these heads predict the middle quarter of the image, and 0.5 for every score.
const std::string one_box = "[yolo] classes=2 anchors=.5,.5 ";
constexpr Shape one_cell{7, 1, 1};
constexpr Label wide{0, 0.5F, 0.5F, 0.625F, 0.5F};  // IoU 0.8

TEST(YoloLoss, SparesAGoodBoxOnlyIfItNamesAClass) {
    const std::string other_heads_label = "[yolo] classes=2 num=2 mask=0 anchors=.5,.5,.6,.5 obj_normalizer=2 ";
    Trial trial(one_cell, other_heads_label + "ignore_thresh=.7");
    trial.run({wide});
    EXPECT_THAT(trial.delta.values, Each(0));
    trial.at(5) = trial.at(6) = -1.2F;  // 0.23
    trial.run({wide});
    EXPECT_THAT(trial.delta.values, near({0, 0, 0, 0, -1, 0, 0}));
}

TEST(YoloLoss, TrainsSmoothObjectnessOnlyThroughOverlap) {
    Trial near_enough(one_cell, one_box + "objectness_smooth=1 ignore_thresh=.7");
    near_enough.run({wide});
    EXPECT_THAT(near_enough.deltas(4, 3), near({0.3F, 0.5F, -0.5F}));
    Trial too_far(one_cell, one_box + "objectness_smooth=1 ignore_thresh=.9");
    too_far.run({wide});
    EXPECT_THAT(too_far.deltas(4, 3), near({-0.5F, 0.5F, -0.5F}));
}

TEST(YoloLoss, PromotesBoxesAboveTruthThresh) {
    const std::string text = "[yolo] classes=2 num=2 mask=0 anchors=.5,.5,.6,.5 truth_thresh=.75 iou_normalizer=1 ";
    const float width = (2 - 0.3125F) * std::log(1.25F);
    Trial plain(one_cell, text);
    plain.run({wide});
    EXPECT_THAT(plain.delta.values, near({0, 0, width, 0, 0.5F, 0.5F, -0.5F}));
    Trial smooth(one_cell, text + "objectness_smooth=1");
    smooth.run({wide});
    EXPECT_THAT(smooth.delta.values, near({0, 0, width, 0, 0.14F, 0.14F, -0.5F}));
}

TEST(YoloLoss, WeighsClassesAsDarknetDoes) {
    const auto scores = [](const std::string& keys) {
        Trial trial(one_cell, one_box + keys);
        trial.run({wide});
        return trial.deltas(4, 3);
    };
    EXPECT_THAT(scores("cls_normalizer=.5"), near({0.5F, 0.5F, -0.5F}));
    EXPECT_THAT(scores("cls_normalizer=.5 counters_per_class=1,9 max_delta=4"), near({2, 1, -0.5F}));
    EXPECT_THAT(scores("label_smooth_eps=.2"), near({0.5F, 0.4F, -0.4F}));
    EXPECT_THAT(scores("delta_normalizer=3"), near({1.5F, 1.5F, -1.5F}));
    const float focal = 0.5F * 0.25F * (0.5F + std::log(2.0F));
    EXPECT_THAT(scores("focal_loss=1"), near({0.5F, focal, -focal}));
}

TEST(YoloLoss, AddsUpLabelsThatShareABox) {
    Label second = wide;
    second.class_id = 1;
    const float width = 0.75F * (2 - 0.3125F) * std::log(1.25F);
    Trial summed(one_cell, one_box);
    summed.run({wide, second});
    EXPECT_THAT(summed.delta.values, near({0, 0, 2 * width, 0, 0.5F, 0.5F, 0.5F}));
    Trial averaged(one_cell, one_box + "iou_thresh=.2");
    averaged.run({wide, second});
    EXPECT_THAT(averaged.delta.values, near({0, 0, width, 0, 0.5F, 0.5F, 0.5F}));
}

TEST(YoloLoss, TrainsFurtherAnchorsAboveIouThresh) {
    Trial trial({18, 1, 1}, "[yolo] classes=1 num=3 anchors=.1,.1,.3,.3,.6,.5 iou_thresh=.25");
    trial.run({wide});
    EXPECT_EQ(trial.deltas(4, 2), (std::vector{-0.5F, 0.0F}));
    EXPECT_THAT(trial.deltas(10, 2), Each(0.5F));
    EXPECT_THAT(trial.deltas(16, 2), Each(0.5F));
}

TEST(YoloLoss, AimsAtRootsWithNewCoords) {
    Trial trial(one_cell, one_box + "new_coords=1 scale_x_y=2 iou_normalizer=1");
    trial.randomise(0.25F, 0.25F);
    trial.run({{1, 0.5F, 0.25F, 0.5F, 0.08F}});
    EXPECT_THAT(trial.delta.values,
                near({1.96F * 0.5F, 1.96F * 0.25F, 1.96F * 0.25F, 1.96F * -0.05F, 0.75F, -0.25F, 0.75F}));
}

TEST(YoloLoss, ScalesAndClampsTheIouTerm) {
    const std::string text = "[yolo] classes=2 anchors=.25,.5 iou_loss=iou iou_normalizer=.1 ";
    const Label around{0, 0.5F, 0.5F, 0.8F, 1};
    Trial trial(one_cell, text);
    trial.at(2) = std::log(2.0F);
    // Each edge gains 0.5 / 0.8, and the width's term is doubled by e^tw.
    EXPECT_NEAR(trial.run({around}), 0.75 + 0.1 * (1 - 0.25 / 0.8), 1e-6);
    EXPECT_THAT(trial.deltas(0, 4), near({0, 0, 0.25F, 0.125F}));
    Trial clamped(one_cell, text + "max_delta=.1");
    clamped.run({around});
    EXPECT_THAT(clamped.deltas(0, 4), near({0, 0, 0.1F, 0.0625F}));
    clamped.at(2) = 200;
    clamped.run({around});
    EXPECT_THAT(clamped.deltas(0, 4), Each(::testing::FloatNear(0, 0.1F)));
}

TEST(IouLoss, IsTheGradientOfIouAndGiouButDoubledForSizes) {
    const Box target{0.5F, 0.5F, 0.3F, 0.2F};
    for (const IouKind kind : {IouKind::iou, IouKind::giou}) {
        for (const Box box : {Box{0.58F, 0.44F, 0.2F, 0.3F}, {0.45F, 0.52F, 0.5F, 0.1F}, {0.4F, 0.6F, 0.3F, 0.25F}}) {
            const BoxTerms ascent = overlap_ascent(kind, box, target);
            int entry = 0;
            for (float Box::*member : {&Box::x, &Box::y, &Box::width, &Box::height}) {
                Box above = box;
                Box below = box;
                above.*member += 1e-3F;
                below.*member -= 1e-3F;
                const float slope = (overlap(kind, above, target) - overlap(kind, below, target)) / 2e-3F;
                EXPECT_NEAR(ascent[entry], entry < 2 ? slope : 2 * slope, 1e-3);
                ++entry;
            }
        }
    }
}

TEST(IouLoss, PullsDistantBoxesAsDarknetDoes) {
    const Box box{1, 1, 2, 2};
    const Box target{5, 1.5F, 2, 1};  // the hull is 6 by 2; D = 16.25, Q = 40, I = -2, U = 8
    const auto ascent = [&](IouKind kind) {
        const BoxTerms terms = overlap_ascent(kind, box, target);
        return std::vector(terms.begin(), terms.end());
    };
    const float pull = 16.25F / 1600;
    const std::vector<float> by_distance{0.2F + 12 * pull, 0.025F + 4 * pull, 6 * pull, 2 * pull};
    EXPECT_THAT(ascent(IouKind::diou), near(by_distance));

    const float angle = std::atan(2.0F) - std::atan(1.0F);
    const float penalty = 0.4052847F * angle * angle;
    const float turn = 0.8105695F * penalty / (1.25F + penalty) * angle * 2;
    EXPECT_THAT(ascent(IouKind::ciou),
                near({by_distance[0], by_distance[1], by_distance[2] + turn, by_distance[3] - turn}));

    EXPECT_FLOAT_EQ(overlap(IouKind::giou, box, target), -0.5F);
    EXPECT_FLOAT_EQ(overlap(IouKind::diou, box, target), -std::pow(16.25F / 40, 0.6F));
    EXPECT_FLOAT_EQ(overlap(IouKind::ciou, box, target), -16.25F / 40 - penalty * penalty / (1 + penalty));
}

TEST(Matches, AreThoseOfAFullSearch) {
    for (const std::string keys : {"", "scale_x_y=2", "scale_x_y=2 new_coords=1"}) {
        Trial trial({12, 9, 13}, "[yolo] classes=1 num=2 anchors=1,2,4,3 " + keys);
        const AnchorDecoder decoder = std::any_cast<YoloHead>(trial.head.kind).decoder;
        trial.randomise(decoder.new_coords ? 0 : -1.5F, 1);
        Random random(3);
        std::vector<Label> labels(12);
        for (Label& label : labels)
            label = {0, random.uniform(0, 1), random.uniform(0, 1), random.uniform(0.05F, 0.4F),
                     random.uniform(0.05F, 0.4F)};
        const Predictions predictions(trial.head, decoder, trial.raw.view(), {});
        for (const float threshold : {0.0F, 0.2F, 0.5F}) {
            std::vector<std::pair<BoxPosition, float>> expected;
            predictions.for_each([&](BoxPosition at) {
                float best = 0;
                for (const Label& label : labels) best = std::max(best, iou(predictions.box(at), box_of(label)));
                if (best > threshold) expected.emplace_back(at, best);
            });
            std::vector<std::pair<BoxPosition, float>> found;
            for (const Match& match : predictions.matches(labels, threshold))
                found.emplace_back(match.position, match.iou);
            EXPECT_FALSE(expected.empty());
            EXPECT_EQ(found, expected) << keys << " at " << threshold;
        }
    }
}

TEST(RegionLoss, DescendsSquaredErrorAndSoftmaxCrossEntropy) {
    Trial trial({14, 2, 4},
                "[region] classes=2 num=2 anchors=3,2,1,1 softmax=1 bias_match=1 thresh=1 coord_scale=2 "
                "object_scale=5 noobject_scale=.5 class_scale=3");
    trial.randomise(-2, 2);
    const double cost = trial.run({{0, 0.55F, 0.8F, 0.3F, 0.5F}, {1, 0.55F, 0.8F, 0.3F, 0.4F}});  // the last wins
    EXPECT_NEAR(cost, trial.squared_deltas(), 1e-4);
    trial.expect_descent_of([&] {
        const auto own = [&](int entry) { return trial.at(7 + entry, 1, 2); };
        double twice = 5 * squared(1 - logistic(own(4))) - 0.5 * squared(logistic(own(4)));
        for (int i = 0; i < 16; ++i) twice += 0.5 * squared(logistic(trial.at(i / 8 * 7 + 4, i % 2, i / 2 % 4)));
        twice += 2 * (squared(logistic(own(0)) - 0.2) + squared(logistic(own(1)) - 0.6));
        twice += 2 * (squared(own(2) - std::log(1.2)) + squared(own(3) - std::log(0.8)));
        return twice / 2 + 3 * cross_entropy(own(6) - own(5), 1);
    });
}

TEST(RegionLoss, DrawsBoxesToTheirAnchorsAtFirst) {
    Trial trial(one_cell, "[region] classes=2 anchors=.5,.5");
    trial.at(0) = std::log(3.0F);
    trial.at(2) = 2;
    trial.run({}, 12799);
    EXPECT_THAT(trial.deltas(0, 5), near({0.01F * -0.25F * 0.1875F, 0, -0.02F, 0, -0.125F}));
    trial.run({}, 12800);
    EXPECT_THAT(trial.deltas(0, 4), Each(0));
}

TEST(RegionLoss, RescoresTheBestBoxAndSparesOtherGoodOnes) {
    Trial trial({12, 1, 1}, "[region] classes=1 num=2 anchors=.1,.1,.45,.5 rescore=1 thresh=.7");
    trial.at(2) = trial.at(3) = std::log(5.0F);  // without bias_match this, not the anchor, counts
    trial.run({wide});
    EXPECT_THAT(trial.deltas(4, 1), near({0.3F * 0.25F}));
    EXPECT_THAT(trial.deltas(6, 6), Each(0));
}

TEST(DetectionLoss, DescendsSquaredErrorForTheFirstObjectOfACell) {
    Trial trial({28, 1, 1}, "[detection] classes=2 side=2 sqrt=1 coord_scale=5 noobject_scale=.5 class_scale=2");
    trial.randomise(0, 1);
    const double cost = trial.run({{1, 0.6F, 0.15F, 0.25F, 0.09F}, {0, 0.9F, 0.4F, 0.1F, 0.1F}});
    EXPECT_NEAR(cost, trial.squared_deltas(), 1e-5);
    trial.expect_descent_of([&] {
        const auto error = [&](int index, double target) { return squared(trial.at(index) - target) / 2; };
        return 2 * (error(2, 0) + error(3, 1)) + 0.5 * (error(8, 0) + error(10, 0) + error(11, 0)) + error(9, 1) +
               5 * (error(16, 0.2) + error(17, 0.3) + error(18, 0.5) + error(19, 0.3));
    });
}

TEST(DetectionLoss, ChoosesTheBoxByOverlapThenByDistance) {
    const auto confidences = [](const std::string& keys, const std::vector<float>& boxes, const Label& label,
                                int64_t seen = late) {
        Trial trial({11, 1, 1}, "[detection] side=1 num=2 " + keys);
        std::ranges::copy(boxes, &trial.at(3));
        trial.run({label}, seen);
        return trial.deltas(1, 2);
    };
    const std::vector<float> boxes{0.1F, 0.1F, 0.1F, 0.1F, 0.5F, 0.5F, 0.5F, 0.5F};
    EXPECT_THAT(confidences("rescore=1", boxes, wide), near({0, 0.8F}));
    EXPECT_THAT(confidences("", boxes, {0, 0.3F, 0.1F, 0.1F, 0.1F}), near({1, 0}));
    EXPECT_THAT(confidences("", boxes, {0, 0.9F, 0.9F, 0.1F, 0.1F}), near({0, 1}));
    EXPECT_THAT(confidences("", std::vector<float>(8, NAN), wide), near({1, 0}));
    EXPECT_THAT(confidences("forced=1", boxes, wide), near({1, 0}));
    float firsts = 0;
    for (int seen = 0; seen < 40; ++seen) firsts += confidences("random=1", boxes, wide, seen)[0];
    EXPECT_NEAR(firsts, 20, 10);
    EXPECT_THAT(confidences("random=1", boxes, wide), near({0, 1}));
}

TEST(HeadLoss, TakesLabelsOnTheEdgeAndWithoutArea) {
    for (const std::string text : {"[yolo] anchors=1,1", "[region] anchors=1,1", "[detection] side=2"}) {
        Trial trial({6, 2, 2}, text + " classes=1");
        trial.randomise(0.1F, 0.9F);
        const double empty = trial.run({});
        EXPECT_EQ(trial.run({{0, 0.5F, 0.5F, 0, 0.2F}}), empty) << text;
        EXPECT_GT(trial.run({{0, 1, 1, 0.2F, 0.2F}, {0, 0, 0, 0.2F, 0.2F}}), empty) << text;
        EXPECT_TRUE(std::isfinite(trial.squared_deltas())) << text;
    }
}

}  // namespace
}  // namespace dusknet::testing
