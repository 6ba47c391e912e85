#include "runtime/detector.h"

#include <gmock/gmock.h>

#include <thread>

#include "api/results.h"
#include "heads/yolo.h"
#include "image/codecs/decode.h"
#include "image/fixtures.h"
#include "runtime/picture.h"
#include "runtime/profile.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::shared_ptr<const Plan> plan_of(const Graph& graph, const PlanOptions& options = {.threads = 1}) {
    return std::make_shared<Plan>(graph, RandomParameters(graph.parameters), options);
}

/// One cell that sees the mean colour: a box of half the input, with red as objectness and green and blue as classes.
Graph colour_detector(Shape input = {3, 16, 16}) {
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
    return graph;
}

Image orange(Size size = {64, 32}) { return flat_image(size, {255, 204, 102}); }

Result detect_orange(const Request& request, const Preprocessing& preprocessing = {}, const Selection& selection = {}) {
    Graph graph = colour_detector();
    graph.preprocessing = preprocessing;
    graph.selection = selection;
    return make_detector(plan_of(graph)).detect(pixels_of(orange()), request);
}

std::vector<int> classes_found(const Request& request, const Selection& selection = {}) {
    std::vector<int> classes;
    for (const Object& found : detect_orange(request, {}, selection).objects) classes.push_back(found.class_id);
    return classes;
}

TEST(Detector, AppliesItsOptions) {
    EXPECT_THAT(classes_found({}), ElementsAre(0, 1));
    EXPECT_THAT(classes_found({.threshold = 0.5F}), ElementsAre(0));
    EXPECT_THAT(classes_found({.agnostic = true}), ElementsAre(0));
    EXPECT_THAT(classes_found({.hidden_classes = {0}}), ElementsAre(1));
    EXPECT_THAT(classes_found({.threshold = 0.9F, .proposals = true}), ElementsAre(0));
}

TEST(Detector, SelectsAsTheModelSaysUnlessAskedOtherwise) {
    EXPECT_THAT(classes_found({}, {.best_class_only = true}), ElementsAre(0));
    EXPECT_THAT(classes_found({.hidden_classes = {0}}, {.best_class_only = true}), IsEmpty());
    EXPECT_THAT(classes_found({}, {.max_objects = 1}), ElementsAre(0));
    EXPECT_THAT(classes_found({.agnostic = true}, {.max_overlap = 1}), ElementsAre(0, 1));
    EXPECT_THAT(classes_found({.max_overlap = 0.5F, .agnostic = true}, {.max_overlap = 1}), ElementsAre(0));
}

TEST(Detector, GivesTheBestScoreWhenNothingPasses) {
    const Result result = detect_orange({.threshold = 0.9F});
    EXPECT_THAT(result.objects, IsEmpty());
    EXPECT_NEAR(result.near_miss.value().score, 0.8F, 1e-5);
}

TEST(Detector, UndoesTheLetterbox) {
    const Object best = detect_orange({}, {.fit = Fit::letterbox}).objects.at(0);
    EXPECT_NEAR(best.score, 0.75F * 0.65F, 1e-5);  // half of the input is grey
    EXPECT_FLOAT_EQ(best.box.width, 0.5F);
    EXPECT_FLOAT_EQ(best.box.height, 1);
}

TEST(Detector, RefusesChannelsThatDoNotFit) {
    EXPECT_THAT(error_from([] {
                    make_detector(plan_of(colour_detector({4, 16, 16})));
                }),
                HasSubstr("takes 4 channels"));
}

TEST(Detector, AClassifierRanksTheClassesOfTheCentre) {
    Graph graph({3, 8, 8});
    graph.outputs = {graph.add(Pool{Pool::Kind::mean, Window::covering({3, 8, 8})}, {Graph::input}, 0)};
    graph.layers = {{"avgpool", graph.outputs[0]}};
    graph.preprocessing.fit = Fit::centre_crop;
    Image image = flat_image({24, 8}, {0, 51, 102});
    for (int y = 0; y < 8; ++y) std::fill_n(image.pixel(y, 0), 3 * 8, 255);
    const std::vector<Object> top = make_detector(plan_of(graph)).detect(pixels_of(image), {.top = 2}).objects;
    ASSERT_EQ(top.size(), 2);
    EXPECT_EQ(top[0].class_id, 2);
    EXPECT_NEAR(top[0].score, 0.4F, 1e-5);
    EXPECT_EQ(top[1].class_id, 1);
}

TEST(Picture, ABoxIsDrawnInColourAndClipped) {
    const Image picture =
        draw_objects(Image({100, 100}, 1), std::vector<Object>{{.score = 1, .box = {0.5F, 0.5F, 1e9F, 0.5F}}}, {});
    ASSERT_EQ(picture.channels(), 3);
    EXPECT_EQ(*picture.pixel(50, 0), 255);
    EXPECT_EQ(*picture.pixel(50, 99), 255);
    EXPECT_EQ(*picture.pixel(50, 50), 0);
}

class ManyImages : public ::testing::Test {
protected:
    /// Every fifth image is missing, and every seventh is slow.
    std::vector<Input> images(size_t count) const {
        std::vector<Input> files(count, small);
        for (size_t index = 0; index < count; index += 7) files[index] = large;
        for (size_t index = 4; index < count; index += 5) files[index] = folder.path() / "absent.ppm";
        return files;
    }

    static Detector detector(int threads, const std::string& backend = "cpu") {
        return make_detector(plan_of(colour_detector(), {.backend = backend, .threads = threads, .batch = 200}));
    }

    TemporaryFolder folder;
    std::filesystem::path small = folder.write("small.ppm", pnm_of(orange({8, 8})));
    std::filesystem::path large = folder.write("large.ppm", pnm_of(orange({600, 600})));
};

TEST_F(ManyImages, AreDeliveredInOrderOnTheCallingThreadPastFailures) {
    for (const auto& [threads, backend] : {std::pair(1, "cpu"), {2, "cpu"}, {5, "cpu"}, {1, "cuda"}, {5, "cuda"}}) {
        size_t next = 0;
        const auto count = [&, caller = std::this_thread::get_id()](size_t index, bool failed) {
            EXPECT_EQ(std::this_thread::get_id(), caller);
            EXPECT_EQ(index, next++);
            EXPECT_EQ(failed, index % 5 == 4);
        };
        const auto on_result = [&](size_t index, const Result& result) {
            count(index, false);
            EXPECT_EQ(result.width, index % 7 == 0 ? 600 : 8);
            EXPECT_EQ(result.objects.size(), 2);
        };
        detector(threads, backend).detect_each(images(203), {}, on_result, [&](size_t index, const Error& error) {
            count(index, true);
            EXPECT_THAT(error.what(), HasSubstr("absent.ppm"));
        });
        EXPECT_EQ(next, 203);
    }
}

TEST_F(ManyImages, AreNotReadFarAheadOfTheirDelivery) {
    constexpr int threads = 3;
    constexpr size_t ahead = size_t{4} * threads;
    const auto file_at = [&](size_t index) { return std::to_string(index) + ".ppm"; };
    std::vector<Input> files(100);
    for (size_t index = 0; index < files.size(); ++index) files[index] = folder.path() / file_at(index);
    // A file exists only once it may be read, and a missing one would end the call.
    const auto write = [&](size_t index) { folder.write(file_at(index), pnm_of(orange({8, 8}))); };
    for (size_t index = 0; index < ahead; ++index) write(index);
    const auto on_result = [&](size_t index, const Result& /*result*/) { write(index + ahead); };
    EXPECT_NO_THROW(detector(threads).detect_each(files, {}, on_result));
}

TEST_F(ManyImages, AreDrawnOnRequest) {
    const std::string jpeg = detector(1).detect_all(images(1), {.picture = true}).at(0).picture;
    EXPECT_EQ(load_image(folder.write("drawn.jpg", jpeg)).size(), (Size{600, 600}));
}

TEST_F(ManyImages, StopWhenDeliveryFails) {
    int calls = 0;
    const auto deliver = [&](size_t /*index*/, const Result& /*result*/) {
        ++calls;
        throw Error("the disk is full");
    };
    EXPECT_EQ(error_from([&] { detector(3).detect_each(images(1000), {}, deliver); }), "the disk is full");
    EXPECT_EQ(calls, 1);
}

TEST(LayerRows, MergeStepsAndLayersAndListFreeLayers) {
    Graph graph({3, 8, 8});
    graph.layers = {{"convolutional"}, {"maxpool"}, {"route"}, {"convolutional"}, {"dropout"}, {"shortcut"}};
    const std::vector<Step> steps{
        {{}, "pack", 0, 1}, {{0, 1}, "winograd", 10, 2}, {{3}, "gemm", 20, 4}, {{3, 5}, "gemm", 40, 8}};
    const std::vector<LayerProfile> rows = layer_rows(graph, steps, std::array{1.0, 2.0, 4.0, 8.0});
    const auto is_row = [](const std::vector<int>& layers, const char* kind, const char* kernel, double ms,
                           double flops) {
        using ::testing::Field;
        return AllOf(Field(&LayerProfile::layers, layers), Field(&LayerProfile::kind, kind),
                     Field(&LayerProfile::kernel, kernel), Field(&LayerProfile::channels, 3),
                     Field(&LayerProfile::height, 8), Field(&LayerProfile::width, 8), Field(&LayerProfile::ms, ms),
                     Field(&LayerProfile::flops, flops), Field(&LayerProfile::bytes, ms));
    };
    EXPECT_THAT(
        rows,
        ElementsAre(is_row({0, 1}, "convolutional+maxpool", "pack+winograd", 3, 10), is_row({2}, "route", "", 0, 0),
                    is_row({3, 5}, "convolutional+shortcut", "gemm", 12, 60), is_row({4}, "dropout", "", 0, 0)));
}

TEST(LayerRows, AreBoundByTheTighterLimit) {
    const MachineLimits limits{.flops = 100, .activation_bytes = 50, .weight_bytes = 10};
    LayerProfile row;
    row.ms = 8;
    row.flops = 2400;
    row.executed_flops = 600;
    row.bytes = 120;
    row.weight_bytes = 20;
    place_on_roofline(row, limits);
    EXPECT_EQ(row.limit, "compute");
    EXPECT_EQ(row.share_of_limit, 0.75);
    row.executed_flops = 300;
    place_on_roofline(row, limits);
    EXPECT_EQ(row.limit, "memory");
    EXPECT_EQ(row.share_of_limit, 0.5);
}

TEST(Profile, RunsAsOftenAsAskedAndCoversEveryLayer) {
    Session session(plan_of(colour_detector()));
    const NetworkProfile result = time_passes(session, {.runs = 7, .warmup = 0, .fps = 1000}, no_listener());
    EXPECT_EQ(result.runs, 7);
    EXPECT_GE(result.p95_ms, result.forward_ms);
    std::vector<int> layers;
    for (const LayerProfile& row : result.layers) layers.insert(layers.end(), row.layers.begin(), row.layers.end());
    EXPECT_EQ(layers, all_layers(session.plan().graph()));
    EXPECT_GE(time_passes(session, {}, no_listener()).runs, 5);
}

}  // namespace
}  // namespace dusknet::testing
