#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <optional>
#include <thread>

#include "api/results.h"
#include "image/codecs/decode.h"
#include "support/files.h"

namespace dusknet {
namespace {

using testing::numbers_of;

bool holds_in_a_child(const std::function<bool()>& condition) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(900);  // a deadlock then fails the test
        _exit(condition() ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

ptrdiff_t thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

class Fork : public ::testing::TestWithParam<const char*> {
protected:
    std::vector<float> numbers() const { return numbers_of(detector->detect(pixels, request)); }

    const Image image = load_image(testing::project_path("data/stop.jpg"));
    const Pixels pixels = testing::pixels_of(image);
    const Request request{.threshold = 0.001F};
    std::optional<Detector> detector{
        Detector("squeezed-edge-yolo", {.width = 128, .height = 128, .threads = 3, .backend = GetParam()})};
    const std::vector<float> expected = numbers();
};

TEST_P(Fork, AWarmDetectorWorksWithAllItsThreadsInChildGrandchildAndParent) {
    ASSERT_FALSE(expected.empty());
    EXPECT_TRUE(holds_in_a_child([&] {
        const bool agrees = numbers() == expected;
        while (thread_count() < 3) std::this_thread::yield();
        return agrees && holds_in_a_child([&] { return numbers() == expected; }) &&
               numbers_of(detector->detect_all({pixels, pixels, pixels}, request).back()) == expected;
    }));
    EXPECT_EQ(numbers(), expected);
}

TEST_P(Fork, AChildCanDestroyADetectorUsedOrNot) {
    for (const bool uses : {false, true}) {
        EXPECT_TRUE(holds_in_a_child([&] {
            const bool agrees = !uses || numbers() == expected;
            detector.reset();
            return agrees;
        }));
    }
}

TEST_P(Fork, OtherThreadsMayBeDetecting) {
    const auto keep_detecting = [&](const std::stop_token& stop) {
        while (!stop.stop_requested()) EXPECT_EQ(numbers(), expected);
    };
    const std::jthread first(keep_detecting);
    const std::jthread second(keep_detecting);
    for (int i = 0; i < 10; ++i) EXPECT_TRUE(holds_in_a_child([&] { return numbers() == expected; }));
}

INSTANTIATE_TEST_SUITE_P(Backends, Fork, ::testing::Values("cpu", "blas"));

}  // namespace
}  // namespace dusknet
