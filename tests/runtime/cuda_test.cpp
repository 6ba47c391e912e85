#include <gmock/gmock.h>

#include "detect/boxes.h"
#include "image/fixtures.h"
#include "image/resize.h"
#include "runtime/detector.h"
#include "runtime/objects.h"
#include "support/cfg.h"

// What the cuda backend does around a pass, against the host's code for the same.

namespace dusknet::testing {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

std::shared_ptr<const Plan> plan_on(const std::string& backend, const Graph& graph, size_t batch = 1) {
    const PlanOptions options{.backend = backend, .threads = 3, .batch = batch};
    return std::make_shared<Plan>(graph, RandomParameters(graph.parameters), options);
}

std::vector<float> numbers_of(const std::vector<Detection>& detections) {
    std::vector<float> numbers;
    for (const auto& [box, class_id, score, box_id] : detections) {
        numbers.insert(numbers.end(), {static_cast<float>(box_id), static_cast<float>(class_id), score, box.x, box.y,
                                       std::asinh(box.width), std::asinh(box.height)});
    }
    return numbers;
}

void expect_same(const std::vector<Detection>& actual, const std::vector<Detection>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    EXPECT_THAT(numbers_of(actual), Pointwise(FloatNear(1e-5F), numbers_of(expected)));
}

TEST(CudaResize, GivesWhatTheHostDoes) {
    Random random(0);
    for (int round = 0; round < 180; ++round) {
        const Shape shape{round % 2 == 0 ? 3 : 1, random.between(1, 24), random.between(1, 24)};
        Graph graph(shape);
        graph.preprocessing = {Fit{round % 3}, Align{round / 6 % 2}, Interpolation{round / 60}};
        if (round % 5 == 0) {
            graph.preprocessing.padding_level = 114;
            graph.preprocessing.normalization = {shape.channels == 3, {100, 110, 120}, {255, 300, 400}};
        }
        graph.outputs = {graph.add(Affine{}, {Graph::input}, 0), Graph::input};
        Session session(plan_on("cuda", graph, 2));
        std::vector<Tensor> expected(2, Tensor(shape));
        for (const int slot : {1, 0}) {
            const Image image = noise_image({random.between(1, 50), random.between(1, 50)}, shape.channels, round);
            Resizer().resize(image, graph.preprocessing, expected[slot].view(), session.thread_pool());
            session.set_image(image, slot);
        }
        session.forward();
        for (const int slot : {0, 1}) {
            // A fused multiply-add may move a position of up to 50 by its last bit.
            ASSERT_THAT(Tensor(session.output(Graph::input, slot)).values,
                        Pointwise(FloatNear(1e-5F), expected[slot].values))
                << "round " << round;
        }
    }
}

class CudaBoxes : public ::testing::TestWithParam<std::string> {};

TEST_P(CudaBoxes, AreThoseThatTheHostFindsInTheSameTensors) {
    const Graph graph = graph_of(cfg_of({3, 16, 20}, GetParam()));
    Session session(plan_on("cuda", graph, 2));
    Runner& gpu = session.runner();
    Random random(1);
    for (const int slot : {0, 1}) {
        std::generate_n(gpu.input(slot).data, 3 * 16 * 20, [&] { return random.uniform(-2, 2); });
    }
    session.forward();
    for (const int slot : {0, 1}) {
        std::vector<HeadOutput> heads;
        for (const Head& head : graph.heads) heads.push_back({&head, gpu.output(head.input, slot)});
        ASSERT_FALSE(find_boxes(heads, 0.25F).empty());
        for (const float threshold : {0.25F, 0.0F, 0.6F, 1e9F}) {
            for (const Scoring scoring : {Scoring::by_class, Scoring::by_objectness}) {
                expect_same(gpu.find_boxes(graph, slot, threshold, scoring), find_boxes(heads, threshold, scoring));
            }
        }
        expect_same({gpu.find_best_box(graph, slot).value()}, {find_best_box(heads).value()});
    }
}

const std::string feed = "[convolutional] size=1 activation=linear filters=";
const std::string two_anchors = " classes=3 num=2 anchors=2,3,5,4 ";
const std::string two_heads = feed + "16 [yolo]" + two_anchors + "scale_x_y=1.2 [route] layers=-2 " + feed +
                              "8 stride=2 [yolo]" + two_anchors + "mask=1";

INSTANTIATE_TEST_SUITE_P(
    , CudaBoxes,
    ::testing::Values(two_heads, feed + "4 " + feed + "4 stride=2 [anchor_free] layers=-2,-1 classes=3 bins=4",
                      "[convolutional] size=1 activation=logistic filters=16 [yolo]" + two_anchors + "new_coords=1",
                      feed + "4 " + feed + "3 [anchor_free] boxes=0 scores=1 classes=3 bins=1 origin=corner",
                      feed + "4 " + feed + "1 " + feed +
                          "3 [yolox] boxes=0 objectness=1 scores=2 classes=3 score=geometric_mean",
                      feed + "24 [Gaussian_yolo]" + two_anchors + "yolo_point=left_top",
                      feed + "16 [region]" + two_anchors + "softmax=1 classfix=-1",
                      feed + "16 [region]" + two_anchors + "softmax=0",
                      "[connected] output=52 activation=linear [detection] classes=3 coords=4 side=2 num=2 sqrt=1",
                      "[connected] output=52 activation=linear [detection] classes=3 coords=4 side=2 num=2 softmax=1"));

/// Eleven images of several sizes. A whole batch of three is missing, and one more.
std::vector<Result> results_of(const std::shared_ptr<const Plan>& plan, const Request& request) {
    const TemporaryFolder folder;
    const auto file_at = [&](size_t index) { return folder.path() / (std::to_string(index) + ".ppm"); };
    for (const int index : {0, 2, 6, 7, 8, 9, 10}) {
        folder.write(file_at(index), pnm_of(noise_image({30 + 7 * index, 60 - 3 * index}, 3, index)));
    }
    std::vector<Input> files(11);
    for (size_t index = 0; index < files.size(); ++index) files[index] = file_at(index);
    std::vector<Result> results;
    std::vector<size_t> missing;
    const auto keep = [&](size_t index, const Result& result) {
        EXPECT_EQ(index, results.size());
        results.push_back(result);
    };
    make_detector(plan).detect_each(files, request, keep, [&](size_t index, const Error& /*error*/) {
        missing.push_back(index);
        keep(index, {});
    });
    EXPECT_THAT(missing, ::testing::ElementsAre(1, 3, 4, 5));
    return results;
}

TEST(CudaPipeline, GivesInBatchesWhatTheHostGivesOneByOne) {
    Graph graph = graph_of(cfg_of({3, 6, 8}, two_heads));
    graph.preprocessing.fit = Fit::letterbox;
    for (const float threshold : {0.3F, 0.9999F}) {
        const Request request{.threshold = threshold, .hidden_classes = {1}, .picture = true};
        const std::vector<Result> expected = results_of(plan_on("blas", graph), request);
        const std::vector<Result> actual = results_of(plan_on("cuda", graph, 3), request);
        ASSERT_EQ(actual.size(), 11);
        EXPECT_EQ(actual[0].objects.empty(), threshold > 0.5F);
        for (size_t index = 0; index < actual.size(); ++index) {
            const Result& result = actual[index];
            EXPECT_EQ(result.picture.empty(), expected[index].picture.empty());
            EXPECT_EQ(result.width, expected[index].width);
            EXPECT_EQ(result.height, expected[index].height);
            EXPECT_NEAR(result.near_miss.value_or(NearMiss{}).score,
                        expected[index].near_miss.value_or(NearMiss{}).score, 1e-5);
            // Cells in the padding score alike, so rounding may change their order.
            const auto by_id = [](std::vector<Detection> all) {
                std::ranges::sort(all, {}, [](const Detection& d) { return std::pair(d.box_id, d.class_id); });
                return all;
            };
            expect_same(by_id(detections_of(result)), by_id(detections_of(expected[index])));
        }
    }
}

TEST(CudaPipeline, ReadsTheMasksKeypointsAndAnglesOfEachImageOfABatch) {
    const std::string head =
        "[anchor_free] boxes=0 scores=1 classes=1 bins=2 angles=1 keypoints=2 masks=2 prototypes=3";
    const Graph graph = graph_of(cfg_of({3, 6, 8}, feed + "8 " + feed + "1 " + feed + "6 " + feed + "6 " + head));
    const std::vector<Result> expected = results_of(plan_on("blas", graph), {});
    const std::vector<Result> actual = results_of(plan_on("cuda", graph, 3), {});
    const auto shapes_of = [](const Result& result) {
        std::vector<float> numbers;
        for (const Object& object : result.objects) {
            const auto area = static_cast<float>(std::ranges::count(object.mask.value().pixels(), 1));
            numbers.insert(numbers.end(), {area / 100, object.keypoints.at(1).x, object.corners.at(3).y});
        }
        return numbers;
    };
    for (const int index : {0, 2, 6, 7, 8, 9, 10}) {
        ASSERT_FALSE(expected[index].objects.empty());
        EXPECT_THAT(shapes_of(actual.at(index)), Pointwise(FloatNear(0.015F), shapes_of(expected[index])));
    }
}

TEST(CudaPipeline, ClassifiesEachImageOfABatch) {
    const Graph graph = graph_of(cfg_of({3, 6, 6}, "[connected] output=9 activation=linear [softmax]"));
    const std::vector<Result> expected = results_of(plan_on("blas", graph), {});
    const std::vector<Result> actual = results_of(plan_on("cuda", graph, 3), {});
    for (const int index : {0, 2, 6, 7, 8, 9, 10}) {
        const Object best = actual.at(index).objects.at(0);
        EXPECT_EQ(best.class_id, expected[index].objects[0].class_id);
        EXPECT_NEAR(best.score, expected[index].objects[0].score, 1e-5);
    }
}

TEST(CudaPipeline, TakesFewerImagesAtOnceWhenTheyAreLargeOrFew) {
    const auto batch_for = [](int side, size_t images) {
        Graph graph({1, side, side});
        graph.outputs = {Graph::input};
        return plan_on("cuda", graph, images)->summary().batch;
    };
    EXPECT_EQ(batch_for(416, 1000), 8);
    EXPECT_EQ(batch_for(416, 3), 3);
    EXPECT_EQ(batch_for(1024, 1000), 2);
    EXPECT_EQ(batch_for(2048, 1000), 1);
}

}  // namespace
}  // namespace dusknet::testing
