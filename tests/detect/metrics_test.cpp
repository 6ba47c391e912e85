#include <gmock/gmock.h>

#include "core/random.h"
#include "detect/anchors.h"
#include "detect/precision.h"
#include "detect/recall.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Squares in a row that do not touch. One moved by `shift` has an IoU of (1 - shift) / (1 + shift) with its place.
Box place(int index, float shift = 0) { return {2.0F * static_cast<float>(index) + shift, 0, 1, 1}; }

PrecisionReport report_on(const std::vector<Detection>& detections, const std::vector<Truth>& truths,
                          PrecisionOptions options = {}, const std::vector<Truth>& difficult = {}) {
    PrecisionMeter meter(1, options);
    meter.add(detections, truths, difficult);
    return meter.report();
}

TEST(Precision, ByAreaAndByPoints) {
    // Hit, repeat, miss, hit, hit: precision is 1 up to a recall of 1/4, then 3/5 up to 3/4.
    const std::vector<Detection> found{
        {place(0), 0, 0.9F}, {place(0), 0, 0.8F}, {place(9), 0, 0.7F}, {place(1), 0, 0.6F}, {place(2), 0, 0.1F}};
    const std::vector<Truth> truths{{place(0)}, {place(1)}, {place(2)}, {place(3)}};
    EXPECT_DOUBLE_EQ(report_on(found, truths).map, (1 + 2 * 0.6) / 4);
    EXPECT_DOUBLE_EQ(report_on(found, truths, {.recall_points = 11}).map, (3 + 5 * 0.6) / 11);
    EXPECT_NEAR(report_on(found, truths, {.recall_points = 101}).map, (26 + 50 * 0.6) / 101, 1e-12);
    EXPECT_NEAR(report_on(found, truths).coco_ap, (26 + 50 * 0.6) / 101, 1e-12);
}

TEST(Precision, MergingIsAsIfTheImagesHadBeenAdded) {
    // Few different scores, so that the order of the images matters.
    Random random(1);
    const std::vector<Truth> truths{{place(0), 0}, {place(1), 1}, {place(2), 1}};
    PrecisionMeter added(2, {});
    PrecisionMeter merged(2, {});
    for (int image = 0; image < 20; ++image) {
        std::vector<Detection> found(6);
        for (Detection& detection : found) {
            detection = {place(random.between(0, 3), random.uniform(0, 0.3F)), random.between(0, 1),
                         0.25F * static_cast<float>(random.between(1, 3))};
        }
        PrecisionMeter alone(2, {});
        alone.add(found, truths);
        merged.merge(alone);
        added.add(found, truths);
    }
    EXPECT_GT(added.report().coco_ap, 0);
    EXPECT_EQ(merged.report().coco_ap, added.report().coco_ap);
    EXPECT_EQ(merged.report().map, added.report().map);
    EXPECT_EQ(merged.report().tally.f1(), added.report().tally.f1());
}

TEST(Precision, AWeakDetectionDoesNotTakeALabelFromTheTally) {
    const Tally tally = report_on({{place(0), 0, 0.1F}, {place(0, 0.25F), 0, 0.9F}, {place(9), 0, 0.5F}},
                                  {{place(0)}, {place(1)}, {place(2)}})
                            .tally;
    EXPECT_THAT((std::array{tally.true_positives, tally.false_positives, tally.false_negatives()}),
                ElementsAre(1, 1, 2));
    EXPECT_DOUBLE_EQ(tally.precision(), 0.5);
    EXPECT_DOUBLE_EQ(tally.recall(), 1.0 / 3);
    EXPECT_DOUBLE_EQ(tally.f1(), 0.4);
    EXPECT_DOUBLE_EQ(tally.average_iou(), 0.3);
}

TEST(Precision, OnlyCocoFallsBackOnALabelThatIsStillFree) {
    const PrecisionReport report =
        report_on({{place(0), 0, 0.9F}, {place(0), 0, 0.8F}}, {{place(0)}, {place(0, 0.125F)}});
    EXPECT_DOUBLE_EQ(report.map, 0.5);
    EXPECT_NEAR(report.coco_ap, (6 + 4 * 51.0 / 101) / 10, 1e-12);  // an IoU of 7/9 passes six thresholds
}

TEST(Precision, OnlyCocoStopsAtAHundredDetections) {
    std::vector<Detection> found(100, {place(9), 0, 0.9F});
    found.push_back({place(0), 0, 0.5F});
    const PrecisionReport report = report_on(found, {{place(0)}});
    EXPECT_DOUBLE_EQ(report.map, 1.0 / 101);
    EXPECT_EQ(report.coco_ap, 0);
}

TEST(Precision, ADifficultBoxExcusesAMiss) {
    const PrecisionReport report =
        report_on({{place(5), 0, 0.9F}, {place(0), 0, 0.8F}}, {{place(0)}}, {}, {{place(5)}, {place(0)}});
    EXPECT_EQ(report.detections, 1);
    EXPECT_EQ(report.map, 1);
}

TEST(Precision, TheNearestObjectDecidesWhetherADetectionIsOnADifficultOne) {
    const PrecisionReport report = report_on({{place(0), 0, 0.9F}}, {{place(0, 0.2F)}}, {}, {{place(0)}});
    EXPECT_EQ(report.tally.true_positives + report.tally.false_positives, 0);
}

TEST(Precision, ACrowdExcusesEachMissByItsShareInside) {
    // Two lie wholly in the crowd, and one by 0.72, which is too little for five of COCO's ten thresholds.
    const std::vector<Detection> found{
        {place(2), 0, 0.9F}, {place(3), 0, 0.8F}, {place(4, 0.28F), 0, 0.7F}, {place(0), 0, 0.6F}};
    PrecisionMeter meter(1, {});
    meter.add(found, std::vector<Truth>{{place(0)}}, {}, std::vector<Truth>{{{6, 0, 5, 1}}});
    EXPECT_EQ(meter.report().map, 1);
    EXPECT_NEAR(meter.report().coco_ap, 0.75, 1e-12);
}

TEST(Precision, RanksAcrossImagesAndSetsUnlabelledClassesApart) {
    PrecisionMeter meter(4, {});
    meter.add(std::vector<Detection>{{place(0), 0, 0.5F}, {place(0), 1, 0.9F}},
              std::vector<Truth>{{place(0), 0}, {place(0), 2}});
    meter.add(std::vector<Detection>{{place(0), 0, 0.6F}}, {});
    const PrecisionReport report = meter.report();
    EXPECT_THAT(report.unlabelled_classes, ElementsAre(1, 3));
    EXPECT_DOUBLE_EQ(report.map, 0.5 / 4);
    EXPECT_DOUBLE_EQ(report.labelled_map, 0.5 / 2);
    EXPECT_DOUBLE_EQ(report.coco_ap, 0.5 / 2);
}

TEST(Precision, NothingAtAllGivesZeros) {
    const PrecisionReport report = report_on({}, {});
    EXPECT_THAT((std::array{report.map, report.labelled_map, report.coco_ap, report.tally.f1()}), ::testing::Each(0));
}

TEST(Recall, IgnoresClasses) {
    RecallReport report;
    count_proposals(std::vector<Detection>{{place(0, 0.25F)}, {place(1, 0.5F)}, {place(9)}},
                    std::vector<Truth>{{place(0), 3}, {place(1), 4}}, report);
    count_proposals({}, {}, report);
    EXPECT_DOUBLE_EQ(report.recall(), 0.5);
    EXPECT_DOUBLE_EQ(report.proposals_per_image(), 1.5);
    EXPECT_NEAR(report.average_iou(), (0.6 + 1.0 / 3) / 2, 1e-6);
}

TEST(Anchors, FindsPlantedClustersInOrderOfArea) {
    const std::vector<Anchor> planted{{10, 14}, {80, 30}, {40, 120}, {300, 200}};
    Random random(1);
    std::vector<Anchor> boxes{{0, 50}};
    for (int i = 0; i < 400; ++i) {
        boxes.push_back({planted[i % 4].width * random.uniform(0.95F, 1.05F),
                         planted[i % 4].height * random.uniform(0.95F, 1.05F)});
    }
    const AnchorFit fit = fit_anchors(boxes, 4);
    for (size_t i = 0; i < planted.size(); ++i) {
        EXPECT_NEAR(fit.anchors.at(i).width / planted[i].width, 1, 0.01);
        EXPECT_NEAR(fit.anchors.at(i).height / planted[i].height, 1, 0.01);
    }
    EXPECT_GT(fit.average_iou, 0.9);
    EXPECT_EQ(fit_anchors(boxes, 9, 5).average_iou, fit_anchors(boxes, 9, 5).average_iou);
}

TEST(Anchors, NeedsAsManySizesAsClusters) {
    const std::vector<Anchor> boxes{{1.1F, 2.3F}, {1.1F, 2.3F}, {3.7F, 4.9F}};
    EXPECT_THAT(error_from([&] { fit_anchors(boxes, 3); }), HasSubstr("3 anchors from boxes of 2 different sizes"));
    EXPECT_THAT(error_from([] { fit_anchors({}, 3); }), HasSubstr("0 different sizes"));
}

}  // namespace
}  // namespace dusknet::testing
