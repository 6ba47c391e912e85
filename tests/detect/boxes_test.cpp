#include "detect/boxes.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/random.h"
#include "detect/box_index.h"
#include "detect/nms.h"
#include "formats/npy.h"
#include "runtime/model.h"
#include "support/cfg.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

constexpr float everything = -1e9F;

float logit(float probability) { return std::log(probability / (1 - probability)); }

std::vector<std::pair<int, int>> ids_of(const std::vector<Detection>& detections) {
    std::vector<std::pair<int, int>> ids;
    ids.reserve(detections.size());
    for (const Detection& detection : detections) ids.emplace_back(detection.box_id, detection.class_id);
    return ids;
}

std::vector<Detection> boxes_of(const Head& head, ConstView tensor, float threshold,
                                Scoring scoring = Scoring::by_class) {
    return find_boxes(std::array{HeadOutput{&head, tensor}}, threshold, scoring);
}

/// Class, score and box of the one detection that is expected.
std::vector<float> only(const std::vector<Detection>& found) {
    if (found.size() != 1) return {};
    const Box& box = found[0].box;
    return {static_cast<float>(found[0].class_id), found[0].score, box.x, box.y, box.width, box.height};
}

auto is_near(const std::vector<float>& expected) { return Pointwise(FloatNear(1e-6), expected); }

Head head_of(Shape input, const std::string& text) { return graph_of(cfg_of(input, text)).heads.at(0); }

/// Two classes, and two anchors. On a grid of 4x2, the second is 0.1 of the width and 0.2 of the height.
Head head_for(const Tensor& raw, const std::string& section) {
    return head_of(raw.shape, section + " classes=2 num=2 anchors=3.6,1.8,0.4,0.4");
}

/// A grid of 4x2 cells, with `entries` for the second box of the cell in row 1 and column 2.
Tensor one_box(const std::vector<float>& entries, float elsewhere = -20) {
    const int count = static_cast<int>(entries.size());
    Tensor tensor(Shape{2 * count, 2, 4});
    std::ranges::fill(tensor.values, elsewhere);
    for (int entry = 0; entry < count; ++entry) tensor.view().at(count + entry, 1, 2) = entries[entry];
    return tensor;
}

TEST(AnchorFreeHead, TakesEachSideAsTheMeanOfItsBins) {
    const Head head = head_of({4, 2, 4}, "[empty] [anchor_free] layers=0 classes=2 bins=3");
    Tensor tensor({14, 2, 4});
    std::ranges::fill(tensor.values, -200.0F);
    const auto set = [&](int channel, float value) { tensor.view().at(channel, 1, 2) = value; };
    for (const int channel : {0, 1, 4, 8, 9}) set(channel, 200);  // left 0.5, top 1, right 2, bottom 0
    set(12, logit(0.2F));
    set(13, logit(0.7F));
    const std::vector<float> box{3.25F / 4, 1.0F / 2, 2.5F / 4, 1.0F / 2};
    EXPECT_THAT(only(boxes_of(head, tensor.view(), 0.69F)), is_near({1, 0.7F, box[0], box[1], box[2], box[3]}));
    EXPECT_THAT(only(boxes_of(head, tensor.view(), 0.1F, Scoring::by_objectness)),
                is_near({0, 0.7F, box[0], box[1], box[2], box[3]}));
    EXPECT_THAT(ids_of(boxes_of(head, tensor.view(), 0.19F)), ElementsAre(std::pair(6, 0), std::pair(6, 1)));
    EXPECT_TRUE(boxes_of(head, tensor.view(), 0.71F).empty());
    EXPECT_FLOAT_EQ(find_best_box(std::array{HeadOutput{&head, tensor.view()}})->score, 0.7F);
}

TEST(Heads, Yolo) {
    const Tensor raw = one_box({logit(0.75F), 0, std::log(3.0F), 0, logit(0.8F), logit(0.25F), logit(0.5F)});
    Head head = head_for(raw, "[yolo]");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({1, 0.4F, 2.75F / 4, 0.75F, 0.3F, 0.2F}));
    EXPECT_THAT(ids_of(boxes_of(head, raw.view(), 0.1F)), ElementsAre(std::pair(13, 0), std::pair(13, 1)));
    head = head_for(raw, "[yolo] scale_x_y=2");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F, Scoring::by_objectness)),
                is_near({0, 0.8F, 0.75F, 0.75F, 0.3F, 0.2F}));
}

TEST(Heads, YoloWithNewCoordinatesAppliesNoLogistic) {
    const Tensor raw = one_box({0.75F, 0.5F, 1, 0.25F, 0.5F, 0.5F, 0.8F}, 0);
    const Head head = head_for(raw, "[yolo] new_coords=1");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({1, 0.4F, 2.75F / 4, 0.75F, 0.4F, 0.05F}));
}

TEST(Heads, GaussianYoloDiscountsUncertainty) {
    const Tensor raw = one_box({0, logit(0.1F), 0, logit(0.2F), 0, logit(0.3F), 0, logit(0.4F), logit(0.8F), 0, -9});
    Head head = head_for(raw, "[Gaussian_yolo]");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({0, 0.3F, 0.625F, 0.75F, 0.1F, 0.2F}));
    head = head_for(raw, "[Gaussian_yolo] yolo_point=left_top");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({0, 0.3F, 0.675F, 0.85F, 0.1F, 0.2F}));
    head = head_for(raw, "[Gaussian_yolo] yolo_point=right_bottom");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({0, 0.3F, 0.575F, 0.65F, 0.1F, 0.2F}));
}

TEST(Heads, RegionTakesClassesRawOrThroughASoftmax) {
    const Tensor raw = one_box({0, 0, 0, 0, logit(0.4F), 0, std::log(9.0F)});
    Head head = head_for(raw, "[region]");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.5F)), is_near({1, 0.4F * std::log(9.0F), 0.625F, 0.75F, 0.1F, 0.2F}));
    head = head_for(raw, "[region] softmax=1");
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({1, 0.36F, 0.625F, 0.75F, 0.1F, 0.2F}));
    head = head_for(raw, "[region] softmax=1 classfix=-1");
    EXPECT_TRUE(boxes_of(head, raw.view(), 0).empty());
}

TEST(Heads, DetectionReadsThreeBlocks) {
    const Head head = head_of({52, 1, 1}, "[detection] classes=3 num=2 side=2 sqrt=1");
    Tensor raw(Shape{52, 1, 1});
    raw.values[3 + 2] = 3;
    raw.values[12 + 3] = 0.2F;
    std::ranges::copy(std::array{0.5F, 0.25F, 0.5F, 0.1F}, &raw.values[20 + 12]);
    EXPECT_THAT(only(boxes_of(head, raw.view(), 0.25F)), is_near({2, 0.6F, 0.75F, 0.125F, 0.25F, 0.01F}));
}

TEST(Heads, ABoxThatOverflowsIsLeftOut) {
    const Tensor raw = one_box({0, 0, 200, 0, 5, 5, 5});
    EXPECT_TRUE(boxes_of(head_for(raw, "[yolo]"), raw.view(), 0.25F).empty());
}

TEST(Heads, NeitherShortcutsNorLayoutChangeTheResult) {
    for (int seed = 0; seed < 30; ++seed) {
        Random random(seed);
        Tensor planar(Shape{seed % 4 == 0 ? 22 : 14, 5, 7});
        const Head head =
            head_for(planar, std::array{"[Gaussian_yolo]", "[yolo]", "[region]", "[region] softmax=1"}[seed % 4]);
        for (float& value : planar.values) value = random.uniform(-6, 6);
        std::vector<float> padded(32 * planar.shape.pixels());
        const View interleaved{padded.data(), planar.shape, 1, 32};
        copy(planar.view(), interleaved);

        std::vector<Detection> expected = boxes_of(head, planar.view(), everything);
        const Detection best = std::ranges::min(expected, ranks_before);
        EXPECT_EQ(find_best_box(std::array{HeadOutput{&head, interleaved}})->score, best.score);
        const float threshold = std::nextafter(expected[seed].score, everything);
        std::erase_if(expected, [&](const Detection& detection) { return detection.score <= threshold; });
        EXPECT_EQ(ids_of(boxes_of(head, interleaved, threshold)), ids_of(expected)) << seed;
    }
}

using RegionOfOpenCv = SharedDataTest;

TEST_F(RegionOfOpenCv, GivesTheSameBoxesAndScores) {
    const Model model(shared_path("conformance/opencv/region.cfg"));
    const Head head = model.lower(model.size()).heads.at(0);
    const Tensor input = read_npy(shared_path("conformance/opencv/region_in.npy"));
    const Tensor expected = read_npy(shared_path("conformance/opencv/region_out.npy"));
    const std::vector<Detection> proposals = boxes_of(head, input.view(), everything, Scoring::by_objectness);
    ASSERT_EQ(proposals.size(), 845);
    for (const auto& [box, class_id, objectness, id] : proposals) {
        const float* row = &expected.values[25 * id];
        EXPECT_THAT((std::array{box.x, box.y, box.width, box.height, objectness}), is_near({row, row + 5}));
    }
    int compared = 0;
    for (const Detection& detection : boxes_of(head, input.view(), 0)) {
        const float score = expected.values[25 * detection.box_id + 5 + detection.class_id];
        if (score == 0) continue;  // OpenCV suppressed it
        EXPECT_NEAR(detection.score, score, 1e-6);
        ++compared;
    }
    EXPECT_EQ(compared, 146);
}

TEST(Overlap, ADistancePenaltyLowersTheIou) {
    const Box a{2, 2, 4, 4};
    const Box b{3, 2, 4, 4};
    EXPECT_FLOAT_EQ(overlap(a, b, {}), 0.6F);
    EXPECT_FLOAT_EQ(overlap(a, b, {true, 0.5F}), 0.6F - std::sqrt(1.0F / 41));
    EXPECT_EQ(overlap({}, {}, {true, 0.6F}), 0);
}

std::vector<Detection> suppress_by_definition(std::vector<Detection> detections, const NmsOptions& options) {
    std::ranges::sort(detections, ranks_before);
    const auto scaled = [&](const Detection& d) { return d.box.scaled(options.units.width, options.units.height); };
    std::vector<Detection> kept;
    for (const Detection& next : detections) {
        const auto suppresses = [&](const Detection& better) {
            return (options.agnostic || better.class_id == next.class_id) &&
                   overlap(scaled(better), scaled(next), options.rule) > options.max_overlap;
        };
        if (std::ranges::none_of(kept, suppresses)) kept.push_back(next);
    }
    return kept;
}

TEST(Nms, EqualsComparingEveryPairWhateverTheOrder) {
    for (int seed = 0; seed < 60; ++seed) {
        Random random(seed);
        std::vector<Detection> detections;
        for (int id = random.between(0, 400); id > 0; --id) {
            const Box box{random.uniform(-0.2F, 1.2F), random.uniform(-0.2F, 1.2F), random.uniform(-0.01F, 0.5F),
                          random.uniform(0, 0.5F)};
            detections.push_back({box, random.between(0, 1), static_cast<float>(random.between(1, 20)), id});
        }
        const NmsOptions options{.max_overlap = std::array{0.0F, 0.1F, 0.45F, 0.7F, 1.0F}[seed % 5],
                                 .rule = {.penalises_distance = seed % 2 == 0},
                                 .agnostic = seed % 3 == 0,
                                 .units = seed % 4 == 0 ? Size{1024, 256} : Size{1, 1}};
        EXPECT_EQ(ids_of(suppress_overlaps(detections, options)), ids_of(suppress_by_definition(detections, options)))
            << seed;
    }
}

TEST(Ranking, OfManyEqualsASortByComparison) {
    Random random(0);
    std::vector<Detection> detections;
    for (int id = 0; id < 5000; ++id) {
        const float score = id % 2 == 0 ? random.uniform(-3, 3) : static_cast<float>(random.between(-2, 2)) * -0.5F;
        detections.push_back({{}, 3000 * random.between(0, 2), score, id * 7 % 5000});
    }
    std::vector<Detection> expected = detections;
    std::ranges::sort(expected, ranks_before);
    std::vector<Detection> ranked = detections;
    sort_by_rank(ranked);
    EXPECT_EQ(ids_of(ranked), ids_of(expected));

    std::ranges::stable_sort(expected, {}, &Detection::class_id);
    int groups = 0;
    for_each_ranked_group(detections, false, [&](std::span<const Detection> /*group*/) { ++groups; });
    EXPECT_EQ(groups, 3);
    EXPECT_EQ(ids_of(detections), ids_of(expected));
}

TEST(BoxIndex, FindsEveryOverlapAmongBoxesOfAnySizeAndUnit) {
    for (int seed = 0; seed < 20; ++seed) {
        Random random(seed);
        const float unit = seed % 2 == 0 ? 1 : 4000;
        const float least_iou = std::array{0.0F, 0.02F, 0.3F, 0.5F, 0.8F}[seed % 5];
        const auto side = [&] { return unit * std::exp(random.uniform(-6, 1)); };
        std::vector<Truth> items;
        while (items.size() < 300) {
            const Box box{unit * random.uniform(-0.1F, 1.1F), unit * random.uniform(0, 1), side(), side()};
            items.push_back({box});
            items.push_back({{box.x + box.width * random.uniform(-0.4F, 0.4F), box.y, box.width, box.height}});
        }
        BoxIndex index;
        index.assign<Truth>(items);
        for (const Truth& item : items) {
            std::vector<int> visits(items.size());
            index.for_each_overlapping(item.box, least_iou, [&](int place) { ++visits[place]; });
            for (size_t place = 0; place < items.size(); ++place) {
                const float shared = iou(item.box, items[place].box);
                if (shared <= least_iou && shared > 0.9F * least_iou) continue;
                ASSERT_EQ(visits[place], shared > least_iou ? 1 : 0) << "seed " << seed;
            }
        }
    }
}

TEST(GroupByBox, GoesLeftToRightWithTheBestClassFirst) {
    const Box left{0.5F, 0.5F, 0.9F, 0.1F};
    const auto groups = group_by_box(
        {{{0.3F, 0.5F, 0.1F, 0.1F}, 0, 0.9F, 1}, {left, 7, 0.4F, 2}, {left, 5, 0.8F, 2}, {left, 3, 0.3F, 2}});
    ASSERT_EQ(groups.size(), 2);
    EXPECT_THAT(ids_of(groups[0]), ElementsAre(std::pair(2, 5), std::pair(2, 3), std::pair(2, 7)));
}

}  // namespace
}  // namespace dusknet::testing
