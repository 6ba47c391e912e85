#include "runtime/plan_cache.h"

#include <gmock/gmock.h>

#include <thread>

#include "api/results.h"
#include "image/fixtures.h"
#include "image/placement.h"
#include "runtime/detector.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

class InputForEachImage : public ::testing::Test {
protected:
    /// Its stride is 8.
    Model model_with(const std::string& keys) const {
        std::string cfg = "[net] width=64 height=64 channels=3 fit=letterbox resize=opencv " + keys;
        for (int layer = 0; layer < 3; ++layer) cfg += " [conv] filters=16 size=3 stride=2 pad=1 activation=leaky";
        cfg += " [conv] filters=7 activation=linear [yolo] classes=2 anchors=9,9";
        std::ranges::replace(cfg, ' ', '\n');
        return Model(folder.write("net.cfg", cfg));
    }

    static Size input_for(const Model& model, Size image, const Options& options = {}) {
        PlanCache plans(model, wanted_size(model, options), preprocessing_for(model, options), {.threads = 1});
        return plans.plan_for(image)->input().size();
    }

    static std::vector<float> numbers_in(Result result) {
        std::ranges::sort(result.objects, {}, [](const Object& each) { return std::pair(each.box_id, each.class_id); });
        std::vector<float> numbers;
        for (const Object& each : result.objects)
            numbers.insert(numbers.end(), {each.score, each.box.x, each.box.y, each.box.width, each.box.height});
        return numbers;
    }

    TemporaryFolder folder;
};

TEST_F(InputForEachImage, IsTheSmallestThatHoldsIt) {
    const Model model = model_with("size_multiple=8");
    EXPECT_EQ(input_for(model, {160, 90}), (Size{64, 40}));
    EXPECT_EQ(input_for(model, {1, 900}), (Size{8, 64}));
    EXPECT_EQ(input_for(model, {5, 5}), (Size{64, 64}));
    EXPECT_EQ(input_for(model, {160, 90}, {.width = 64, .height = 64}), (Size{64, 64}));
    EXPECT_EQ(input_for(model_with(""), {160, 90}), (Size{64, 64}));
}

TEST_F(InputForEachImage, IsTheNextThatTheStridesDivide) {
    EXPECT_EQ(input_for(model_with("size_multiple=2"), {64, 17}), (Size{64, 24}));
}

TEST_F(InputForEachImage, IsTheNextAtWhichTheLayersFit) {
    const std::string layers = " [maxpool] size=16 stride=16 [upsample] stride=16 [route] layers=-1,0";
    EXPECT_EQ(input_for(model_with("size_multiple=8 [maxpool] size=1 stride=1" + layers), {64, 17}), (Size{64, 32}));
}

TEST_F(InputForEachImage, ShowsTheImageAtTheScaleOfTheFullInput) {
    const Model model = model_with("size_multiple=8");
    const Size image{640, 84};  // 8.4 rows, so an input of 8 would shrink it
    const Graph graph = lower_for_image(model, image, model.size(), model.preprocessing());
    EXPECT_EQ(graph.shape(Graph::input).size(), (Size{64, 8}));
    EXPECT_EQ(fitted_size(image, {64, 8}, graph.preprocessing), (Size{64, 8}));
}

TEST_F(InputForEachImage, SharesWeightsAndKeepsOnlySoManyPlans) {
    const Model model = model_with("size_multiple=8");
    constexpr int side = 8 * (PlanCache::most_plans + 1);
    PlanCache plans(model, {side, side}, model.preprocessing(), {.backend = "blas", .threads = 1});
    const std::weak_ptr<const Plan> first = plans.plan_for({side, 8});
    EXPECT_EQ(plans.plan_for({2 * side, 15}), first.lock());
    EXPECT_GT(first.lock()->summary().weight_bytes, 0);
    for (int height = 16; height <= side; height += 8) {
        EXPECT_FALSE(first.expired());
        EXPECT_EQ(plans.plan_for({side, height})->summary().weight_bytes, 0);
    }
    EXPECT_TRUE(first.expired());
}

TEST_F(InputForEachImage, GivesWhatThatSizeGivesInAnyOrderAndCompany) {
    const Model model = model_with("size_multiple=8 nms=1");
    const Request request{.threshold = 0};
    std::vector<Image> images;
    for (const int side : {8, 64, 40, 16, 40, 56, 8, 40, 24, 64, 33})
        images.push_back(noise_image(images.size() % 2 == 0 ? Size{64, side} : Size{side, 64}, 3, side));
    std::vector<Input> inputs(images.size());
    std::ranges::transform(images, inputs.begin(), [](const Image& image) { return pixels_of(image); });

    for (const std::string backend : {"cpu", "blas", "cuda"}) {
        Options options{.threads = 3, .batch = 4, .backend = backend};
        const std::vector<Result> together = make_detector(model, options, {}).detect_all(inputs, request);
        const Detector shared = make_detector(model, options, {});
        std::vector<Result> at_once(images.size());
        {
            std::vector<std::jthread> callers;
            for (size_t index = images.size(); index-- > 0;)
                callers.emplace_back([&, index] { at_once[index] = shared.detect(pixels_of(images[index]), request); });
        }
        for (size_t index = 0; index < images.size(); ++index) {
            options.width = round_up(images[index].size().width, 8);
            options.height = round_up(images[index].size().height, 8);
            const Result alone = make_detector(model, options, {}).detect(pixels_of(images[index]), request);
            ASSERT_EQ(alone.objects.size(), 2 * options.width * options.height / 64);
            // Only the GPU picks its kernels by timing them.
            const auto same =
                ::testing::Pointwise(::testing::FloatNear(backend == "cuda" ? 1e-5F : 0), numbers_in(alone));
            EXPECT_THAT(numbers_in(together[index]), same) << backend << " " << index;
            EXPECT_THAT(numbers_in(at_once[index]), same) << backend << " " << index;
        }
    }
}

}  // namespace
}  // namespace dusknet::testing
