#include "runtime/detector.h"

#include <gmock/gmock.h>

#include <atomic>

#include "heads/yolo.h"
#include "image/decode.h"
#include "image/fixtures.h"
#include "runtime/picture.h"
#include "runtime/pipeline.h"
#include "runtime/profile.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::shared_ptr<const Plan> plan_of(const Graph& graph) {
    return std::make_shared<Plan>(graph, RandomParameters(graph.parameters),
                                  PlanOptions{.backend = std::string(backend_names().front()), .threads = 1});
}

/// One cell that sees the mean colour: a box of half the input, with red as objectness and green and blue as classes.
std::shared_ptr<const Plan> colour_detector(Shape input = {3, 16, 16}) {
    Graph graph(input);
    const ValueId mean = graph.add(Pool{Pool::Kind::mean, Window::covering(input)}, {Graph::input}, 0);
    const ValueId halves = graph.add(Affine{0, 0.5F}, {mean}, 1);
    const ValueId half = graph.add(Slice{.shape = {1, 1, 1}}, {halves}, 1);
    const ValueId raw = graph.add(Concat{}, {halves, half, mean}, 1);
    graph.layers = {{"avgpool", mean}, {"route", raw}, {"yolo", raw}};
    graph.heads = {{.kind = heads::YoloHead{.decoder = {.new_coords = true}},
                    .classes = 2,
                    .grid = {1, 1},
                    .anchors = {{0.5F, 0.5F}},
                    .layer = 2,
                    .input = raw}};
    graph.outputs = {raw};
    return plan_of(graph);
}

Image orange(Size size = {64, 32}) { return flat_image(size, {255, 204, 102}); }

std::vector<int> classes_found(const DetectorOptions& options) {
    std::vector<int> classes;
    for (const Detection& found : Detector(colour_detector(), options).predict(orange()).detections) {
        classes.push_back(found.class_id);
    }
    return classes;
}

TEST(Detector, AppliesItsOptions) {
    EXPECT_THAT(classes_found({}), ElementsAre(0, 1));
    EXPECT_THAT(classes_found({.threshold = 0.5F}), ElementsAre(0));
    EXPECT_THAT(classes_found({.agnostic = true}), ElementsAre(0));
    EXPECT_THAT(classes_found({.hidden_classes = {0}}), ElementsAre(1));
    EXPECT_THAT(classes_found({.threshold = 0.9F, .proposals = true}), ElementsAre(0));
}

TEST(Detector, GivesTheBestScoreWhenNothingPasses) {
    const Prediction prediction = Detector(colour_detector(), {.threshold = 0.9F}).predict(orange());
    EXPECT_THAT(prediction.detections, IsEmpty());
    EXPECT_NEAR(prediction.best_rejected.value().score, 0.8F, 1e-5);
}

TEST(Detector, UndoesTheLetterbox) {
    const Detection best = Detector(colour_detector(), {.letterbox = true}).predict(orange()).detections.at(0);
    EXPECT_NEAR(best.score, 0.75F * 0.65F, 1e-5);  // half of the input is grey
    EXPECT_FLOAT_EQ(best.box.width, 0.5F);
    EXPECT_FLOAT_EQ(best.box.height, 1);
}

TEST(Detector, RefusesChannelsThatDoNotFit) {
    EXPECT_THAT(error_from([] { Detector(colour_detector({4, 16, 16}), {}); }), HasSubstr("takes 4 channels"));
}

TEST(Detector, AClassifierRanksTheClassesOfTheCentre) {
    Graph graph({3, 8, 8});
    graph.outputs = {graph.add(Pool{Pool::Kind::mean, Window::covering({3, 8, 8})}, {Graph::input}, 0)};
    graph.layers = {{"avgpool", graph.outputs[0]}};
    Image image = flat_image({24, 8}, {0, 51, 102});
    for (int y = 0; y < 8; ++y) std::fill_n(image.pixel(y, 0), 3 * 8, 255);
    const std::vector<ClassScore> top = Detector(plan_of(graph), {.top = 2}).predict(image).top_classes;
    ASSERT_EQ(top.size(), 2);
    EXPECT_EQ(top[0].class_id, 2);
    EXPECT_NEAR(top[0].score, 0.4F, 1e-5);
    EXPECT_EQ(top[1].class_id, 1);
}

TEST(Picture, ABoxIsDrawnInColourAndClipped) {
    const Image picture =
        draw_objects(Image({100, 100}, 1), std::vector<Detection>{{{0.5F, 0.5F, 1e9F, 0.5F}, 0, 1}}, {});
    ASSERT_EQ(picture.channels(), 3);
    EXPECT_EQ(*picture.pixel(50, 0), 255);
    EXPECT_EQ(*picture.pixel(50, 99), 255);
    EXPECT_EQ(*picture.pixel(50, 50), 0);
}

class Pipeline : public ::testing::Test {
protected:
    /// Every fifth image is missing, and every seventh is slow.
    void run(const PipelineOptions& options, size_t count, const std::function<void(const ImageResult&)>& deliver) {
        const auto file_at = [&](size_t index) {
            ++started;
            if (index % 5 == 4) return folder.path() / "absent.ppm";
            return index % 7 == 0 ? large : small;
        };
        run_pipeline(colour_detector(), options, count, file_at, deliver);
    }

    TemporaryFolder folder;
    std::filesystem::path small = folder.write("small.ppm", pnm_of(orange({8, 8})));
    std::filesystem::path large = folder.write("large.ppm", pnm_of(orange({600, 600})));
    std::atomic<size_t> started = 0;
};

TEST_F(Pipeline, DeliversInOrderPastFailuresWithoutRunningFarAhead) {
    for (const int workers : {1, 2, 5}) {
        size_t next = started = 0;
        run({.workers = workers}, 200, [&](const ImageResult& result) {
            EXPECT_EQ(result.index, next);
            EXPECT_LE(started, next + 4 * workers);
            if (next % 5 == 4) {
                EXPECT_THAT(result.failure.value().text(), HasSubstr("absent.ppm"));
            } else {
                EXPECT_EQ(result.prediction.image_size.width, next % 7 == 0 ? 600 : 8);
                EXPECT_EQ(result.prediction.detections.size(), 2);
            }
            ++next;
        });
        EXPECT_EQ(next, 200);
    }
}

TEST_F(Pipeline, DrawsOnRequest) {
    std::string jpeg;
    run({.draws = true, .names = {"a", "b"}}, 1, [&](const ImageResult& result) { jpeg = result.jpeg; });
    EXPECT_EQ(load_image(folder.write("drawn.jpg", jpeg)).size(), (Size{600, 600}));
}

TEST_F(Pipeline, StopsWhenDeliveryFails) {
    const auto deliver = [](const ImageResult& /*result*/) { throw Error("the disk is full"); };
    EXPECT_EQ(error_from([&] { run({.workers = 3}, 1000, deliver); }), "the disk is full");
    EXPECT_LE(started, 12);
}

TEST(LayerRows, MergeStepsAndLayersAndListFreeLayers) {
    Graph graph({3, 8, 8});
    graph.layers = {{"convolutional"}, {"maxpool"}, {"route"}, {"convolutional"}, {"dropout"}, {"shortcut"}};
    const std::vector<Step> steps{
        {{}, "pack", 0, 1}, {{0, 1}, "winograd", 10, 2}, {{3}, "gemm", 20, 4}, {{3, 5}, "gemm", 40, 8}};
    const std::vector<LayerRow> rows = layer_rows(graph, steps, std::array{1.0, 2.0, 4.0, 8.0});
    const auto is_row = [](const std::vector<int>& layers, const char* kind, const char* kernel, double ms,
                           double flops) {
        return ::testing::FieldsAre(layers, kind, kernel, Shape{3, 8, 8}, ms, flops, static_cast<size_t>(ms), 0, 0);
    };
    EXPECT_THAT(
        rows,
        ElementsAre(is_row({0, 1}, "convolutional+maxpool", "pack+winograd", 3, 10), is_row({2}, "route", "", 0, 0),
                    is_row({3, 5}, "convolutional+shortcut", "gemm", 12, 60), is_row({4}, "dropout", "", 0, 0)));
}

TEST(LayerRows, AreBoundByTheTighterLimit) {
    const MachineLimits limits{.flops = 100, .activation_bytes = 50, .weight_bytes = 10};
    LayerRow row{.ms = 8, .flops = 2400, .bytes = 120, .executed_flops = 600, .weight_bytes = 20};
    EXPECT_THAT(bound_of(row, limits), ::testing::FieldsAre("compute", 0.75));
    row.executed_flops = 300;
    EXPECT_THAT(bound_of(row, limits), ::testing::FieldsAre("memory", 0.5));
}

TEST(Profile, RunsAsOftenAsAskedAndCoversEveryLayer) {
    Session session(colour_detector());
    const Profile result = profile(session, {.runs = 7, .warmup = 0, .fps = 1000});
    EXPECT_EQ(result.runs, 7);
    EXPECT_GE(result.p95_ms, result.forward_ms);
    std::vector<int> layers;
    for (const LayerRow& row : result.rows) layers.insert(layers.end(), row.layers.begin(), row.layers.end());
    EXPECT_EQ(layers, all_layers(session.plan().graph()));
    EXPECT_GE(profile(session, {}).runs, 5);
    EXPECT_THAT(error_from([&] { profile(session, {.runs = 0}); }), HasSubstr("positive"));
}

}  // namespace
}  // namespace dusknet::testing
