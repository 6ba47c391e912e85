#include "api/dusknet.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <functional>
#include <thread>

#include "api/results.h"
#include "image/codecs/decode.h"
#include "support/network.h"

namespace dusknet {
namespace {

using ::testing::HasSubstr;
using testing::numbers_of;
using testing::pixels_of;

const std::filesystem::path stop_sign = testing::project_path("data/stop.jpg");
const Request faint{.threshold = 0.001F};

std::string refusal_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

TEST(Api, FindsTheStopSignWithAModelByName) {
    const Detector detector("cpuNet");
    const Result result = detector.detect(stop_sign);
    ASSERT_EQ(result.objects.size(), 1);
    EXPECT_EQ(detector.class_names()[result.objects[0].class_id], "stopsign");
    EXPECT_EQ((Size{result.width, result.height}), load_image(stop_sign).size());
    EXPECT_GT(result.timings.forward_ms, 0);
    const Detector from_files(testing::project_path("cfg/cpuNet.cfg"), testing::project_path("weights"));
    EXPECT_EQ(numbers_of(from_files.detect(stop_sign)), numbers_of(result));
}

TEST(Api, ARawProductAboveOneScoresOne) {
    const testing::TemporaryFolder folder;
    std::vector<float> weights{2, 0.9F, 0.5F, 0.5F, 0.5F, 0.5F};  // the biases: class, objectness and box
    weights.resize(6 + 6 * 3);
    const Detector detector(
        folder.write("net.cfg",
                     testing::cfg_text({3, 1, 1}, "[connected] output=6 activation=linear [detection] side=1")),
        folder.write("net.weights", testing::weights_bytes(weights)));
    const Object object = detector.detect(stop_sign).objects.at(0);
    EXPECT_EQ(object.score, 1);
    EXPECT_FLOAT_EQ(object.raw_score, 1.8F);
}

TEST(Api, EveryFormatAndStrideGivesTheResultOfTheFile) {
    const Detector detector("cpuNet");
    const std::vector<float> expected = numbers_of(detector.detect(stop_sign, faint));
    const Image image = load_image(stop_sign);
    const auto [width, height] = image.size();
    EXPECT_EQ(numbers_of(detector.detect(pixels_of(image), faint)), expected);
    using enum PixelFormat;
    for (const auto& [format, step, red] : {std::tuple(rgb, 3, 0), {bgr, 3, 2}, {rgba, 4, 0}, {bgra, 4, 2}}) {
        for (const ptrdiff_t stride : {width * step + 5, -width * step}) {
            std::vector<uint8_t> bytes(std::abs(stride) * height, 77);
            uint8_t* const top = bytes.data() + (stride < 0 ? -stride * (height - 1) : 0);
            for (int i = 0; i < width * height * 3; ++i) {
                top[i / 3 / width * stride + i / 3 % width * step + std::abs(red - i % 3)] = image.bytes()[i];
            }
            EXPECT_EQ(numbers_of(detector.detect({top, width, height, format, stride}, faint)), expected);
        }
    }
}

TEST(Api, ReadsNoByteOutsideThePixels) {
    const Detector detector("cpuNet");
    const ptrdiff_t page = sysconf(_SC_PAGESIZE);
    auto* const pages = static_cast<uint8_t*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + page, page, PROT_READ), 0);
    using enum PixelFormat;
    for (const auto& [format, step] : {std::pair(grey, 1), {bgr, 3}, {rgba, 4}}) {
        for (const ptrdiff_t width : {1, 2, 31}) {
            const ptrdiff_t row = width * step;
            const uint8_t* const end = pages + 2 * page;
            EXPECT_EQ(detector.detect({end - 9 * row, static_cast<int>(width), 9, format}).width, width);
            EXPECT_EQ(detector.detect({end - row, static_cast<int>(width), 9, format, -row}).width, width);
        }
    }
    munmap(pages, 3 * page);
}

TEST(Api, GreyCountsAsThreeEqualChannels) {
    const Detector detector("cpuNet");
    const Request request{.threshold = 0.0001F};
    const Result result = detector.detect(pixels_of(load_image(stop_sign, 1)), request);
    EXPECT_FALSE(result.objects.empty());
    const Image colour = with_channels(load_image(stop_sign, 1), 3);
    EXPECT_EQ(numbers_of(result), numbers_of(detector.detect(pixels_of(colour), request)));
}

TEST(Api, EachCallHasItsOwnRequest) {
    const Detector detector("cpuNet");
    const Object sign = detector.detect(stop_sign).objects.at(0);
    const auto count = [&](const Request& request) { return detector.detect(stop_sign, request).objects.size(); };
    EXPECT_GT(count({.threshold = 0.001F, .max_overlap = 1}), count(faint));
    EXPECT_EQ(count({.hidden_classes = {sign.class_id}}), 0);
    EXPECT_EQ(count({}), 1);
    const NearMiss miss = detector.detect(stop_sign, {.threshold = 1}).near_miss.value();
    EXPECT_EQ(miss.class_id, sign.class_id);
    EXPECT_FLOAT_EQ(miss.score, sign.score);
}

TEST(Api, GivesItsSizeAndOnRequestLayerTimesAndAPicture) {
    const Detector detector("squeezed-edge-yolo", {.width = 320, .height = 192});
    EXPECT_EQ((Size{detector.input_width(), detector.input_height()}), (Size{320, 192}));
    const Image image = load_image(stop_sign);
    const Result plain = detector.detect(pixels_of(image));
    EXPECT_TRUE(plain.timings.layers.empty() && plain.picture.empty());
    const Result result = detector.detect(pixels_of(image), {.layer_times = true, .picture = true});
    EXPECT_THAT(result.timings.layers.at(0).kind, HasSubstr("convolutional"));
    double total_ms = 0;
    for (const LayerTime& layer : result.timings.layers) total_ms += layer.ms;
    EXPECT_TRUE(total_ms > 0 && total_ms <= result.timings.forward_ms);
    EXPECT_EQ(load_image(testing::TemporaryFolder().write("drawn.jpg", result.picture)).size(), image.size());
}

TEST(Api, ManyImagesGiveInOrderWhatEachGivesAlone) {
    const Image image = load_image(stop_sign);
    for (const Options& options : {Options{.threads = 1}, {.threads = 5}, {.threads = 3, .batch = 8}}) {
        const Detector detector("cpuNet", options);
        EXPECT_TRUE(detector.detect_all({}).empty());
        std::vector<Input> images{stop_sign};
        std::vector<std::vector<float>> expected{numbers_of(detector.detect(stop_sign, faint))};
        for (const int height : {300, 250, 200, 150, 100}) {
            const Pixels top{image.pixel(0, 0), image.size().width, height};
            images.emplace_back(top);
            expected.push_back(numbers_of(detector.detect(top, faint)));
            std::vector<std::vector<float>> actual;
            for (const Result& result : detector.detect_all(images, faint)) actual.push_back(numbers_of(result));
            EXPECT_EQ(actual, expected);
        }
    }
}

TEST(Api, DetectEachGoesPastBadFilesAndPassesOnWhatACallbackThrows) {
    const Detector detector("cpuNet");
    const std::vector<Input> images{stop_sign, "no.jpg", stop_sign};
    std::string log;
    detector.detect_each(
        images, {}, [&](size_t index, const Result& /*result*/) { log += std::to_string(index); },
        [&](size_t index, const Error& error) { log += std::to_string(index) + std::string(error.what(), 6); });
    EXPECT_EQ(log, "01no.jpg2");
    const auto refuse = [](size_t /*index*/, const Result& /*result*/) { throw std::out_of_range("enough"); };
    EXPECT_THROW(detector.detect_each(images, {}, refuse), std::out_of_range);
}

/// Writes a classifier whose scores are the means of the image's channels.
void write_classifier(const testing::TemporaryFolder& folder, const std::string& stem, int channels) {
    folder.write(stem + ".cfg", "[net]\nwidth=8\nheight=8\nchannels=" + std::to_string(channels) + "\n[avgpool]\n");
    folder.write(stem + ".weights", std::string("\0\0\0\0\2\0\0\0", 8) + std::string(12, '\0'));
}

TEST(Api, APulledClassifierGivesItsBestClassesOverTheWholeImage) {
    const testing::TemporaryFolder cache;
    write_classifier(cache, "dusknet/models/colours", 3);
    cache.write("dusknet/models/colours.names", "red\ngreen\nblue\n");
    setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
    const Detector detector("colours");
    unsetenv("XDG_CACHE_HOME");
    EXPECT_EQ(detector.class_names().at(2), "blue");
    const std::vector<uint8_t> bytes{255, 0, 51, 255, 0, 51};
    const Result result = detector.detect({bytes.data(), 2, 1, PixelFormat::bgr}, {.top = 2});
    const std::vector<float> blue_then_red{0, 0, 2, 1, 1, 2, 0, 0, 2, 1, 0.2F, 0};
    EXPECT_THAT(numbers_of(result), ::testing::Pointwise(::testing::FloatNear(1e-6F), blue_then_red));
    EXPECT_EQ(result.objects.at(0).box_id, -1);
}

TEST(Api, AGreyNetworkTakesColourAndNeedsItsFilesNoLonger) {
    std::optional<Detector> detector;
    {
        const testing::TemporaryFolder folder;
        write_classifier(folder, "grey", 1);
        detector.emplace(folder.path() / "grey.cfg", folder.path());
    }
    const std::vector<uint8_t> blue{255, 0, 0, 255};
    const Result result = detector->detect_all({Pixels{blue.data(), 1, 1, PixelFormat::bgra}}).at(0);
    EXPECT_NEAR(result.objects.at(0).score, 28.0 / 255, 1e-6);
}

TEST(Api, TheGpuTakesPixelsOfAnyLayoutSinglyAndInBatches) {
    const Image image = load_image(stop_sign);
    const Pixels crop{image.pixel(0, 0), image.size().width - 9, image.size().height, PixelFormat::bgr,
                      image.row_bytes()};
    const auto load = [](const char* backend) {
        return Detector("squeezed-edge-yolo", {.width = 64, .height = 64, .batch = 2, .backend = backend});
    };
    const Detector gpu = load("cuda");
    const std::vector<float> expected = numbers_of(load("cpu").detect(crop, faint));
    ASSERT_FALSE(expected.empty());
    const auto agrees = ::testing::Pointwise(::testing::FloatNear(0.01F), expected);
    EXPECT_THAT(numbers_of(gpu.detect(crop, faint)), agrees);
    EXPECT_THAT(numbers_of(gpu.detect_all({stop_sign, pixels_of(image), crop}, faint).at(2)), agrees);
}

TEST(Api, BoxesAreClippedToTheImage) {
    const Result result = Detector("cpuNet", {.letterbox = true}).detect(stop_sign, {.threshold = 0});
    int at_an_edge = 0;
    for (const Object& object : result.objects) {
        EXPECT_TRUE(0 <= object.left && object.left <= object.right && object.right <= result.width);
        EXPECT_TRUE(0 <= object.top && object.top <= object.bottom && object.bottom <= result.height);
        at_an_edge += object.left == 0 || object.bottom == result.height;
    }
    EXPECT_GT(at_an_edge, 0);
}

TEST(Api, EightThreadsGiveTheResultsOfOne) {
    const Detector detector("cpuNet");
    const Image image = load_image(stop_sign);
    const auto detect_crop = [&](int crop) {
        return numbers_of(detector.detect({image.pixel(5 * crop, 0), image.size().width - 7 * crop,
                                           image.size().height - 5 * crop, PixelFormat::rgb, image.row_bytes()},
                                          faint));
    };
    constexpr int crops = 8;
    std::vector<std::vector<float>> expected(crops);
    for (int crop = 0; crop < crops; ++crop) expected[crop] = detect_crop(crop);
    ASSERT_NE(expected[0], expected[1]);
    std::vector<std::jthread> threads(crops);
    for (int first = 0; first < crops; ++first) {
        threads[first] = std::jthread([&, first] {
            for (int i = first; i < first + 2 * crops; ++i) EXPECT_EQ(detect_crop(i % crops), expected[i % crops]);
        });
    }
}

TEST(Api, BadInputThrowsThePublicErrorAndLeavesTheDetectorUsable) {
    EXPECT_THAT(refusal_of([] { Detector("cpuNut"); }), HasSubstr("cpuNut"));
    EXPECT_THAT(refusal_of([] { Detector("no.cfg", "no.weights"); }), HasSubstr("no.cfg"));
    EXPECT_THAT(refusal_of([] { Detector("cpuNet", {.fp16 = true}); }), HasSubstr("fp16"));
    EXPECT_THAT(refusal_of([] { Detector("cpuNet", {.backend = "blas", .int16 = true}); }), HasSubstr("int16"));
    EXPECT_THAT(refusal_of([] { Detector("cpuNet", {.width = -32}); }), HasSubstr("-32x"));
    EXPECT_THAT(refusal_of([] { Detector("cpuNet", {.threads = -1}); }), HasSubstr("threads"));
    const Detector detector("cpuNet");
    const std::vector<uint8_t> bytes(48);
    EXPECT_THAT(refusal_of([&] { detector.detect(stop_sign, {.threshold = NAN}); }), HasSubstr("threshold"));
    EXPECT_THAT(refusal_of([&] { detector.detect_all({stop_sign, "no.jpg"}); }), HasSubstr("no.jpg"));
    EXPECT_THAT(refusal_of([&] { detector.detect_all({stop_sign, Pixels{}}); }), HasSubstr("images[1]"));
    EXPECT_THAT(refusal_of([&] { detector.detect("no.jpg"); }), HasSubstr("no.jpg"));
    EXPECT_THAT(refusal_of([&] { detector.detect(Pixels{}); }), HasSubstr("no data"));
    EXPECT_THAT(refusal_of([&] { detector.detect({bytes.data(), 0, 4}); }), HasSubstr("0x4"));
    EXPECT_THAT(refusal_of([&] { detector.detect({bytes.data(), 4, 4, PixelFormat::rgb, 4}); }), HasSubstr("stride"));
    EXPECT_EQ(detector.detect(stop_sign).objects.size(), 1);
}

}  // namespace
}  // namespace dusknet
