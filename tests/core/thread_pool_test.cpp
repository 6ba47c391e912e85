#include "core/thread_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <limits>
#include <vector>

#include "core/error.h"
#include "support/files.h"

namespace dusknet {
namespace {

TEST(ThreadPool, RunsEveryTaskExactlyOnce) {
    for (int threads = 1; threads <= 5; ++threads) {
        ThreadPool thread_pool(threads);
        for (int tasks = 0; tasks < 200; ++tasks) {
            std::vector<int> runs(tasks);
            thread_pool.for_each(tasks, [&](int task, int /*worker*/) { ++runs[task]; });
            ASSERT_EQ(runs, std::vector<int>(tasks, 1));
        }
    }
}

TEST(ThreadPool, GivesEachThreadItsOwnWorkerNumber) {
    ThreadPool thread_pool(4);
    std::latch all_started(4);
    std::atomic<unsigned> seen = 0;
    thread_pool.for_each(4, [&](int /*task*/, int worker) {
        seen |= 1U << worker;
        all_started.arrive_and_wait();
    });
    EXPECT_EQ(seen, 0b1111U);
}

TEST(ThreadPool, RethrowsTheLowestFailureAndStaysUsable) {
    ThreadPool thread_pool(3);
    const auto fail_from_seven = [](int task, int /*worker*/) {
        if (task >= 7) throw Error("task " + std::to_string(task));
    };
    EXPECT_EQ(testing::error_from([&] { thread_pool.for_each(20, fail_from_seven); }), "task 7");
    EXPECT_NO_THROW(thread_pool.for_each(7, fail_from_seven));
}

TEST(ThreadPool, FlushesDenormalsInTasksOnly) {
    const volatile float smallest_normal = std::numeric_limits<float>::min();
    std::vector<float> halves(8, 1);
    ThreadPool(2).for_each(8, [&](int task, int /*worker*/) { halves[task] = smallest_normal / 2; });
    EXPECT_EQ(halves, std::vector<float>(8, 0));
    EXPECT_GT(smallest_normal / 2, 0);
}

TEST(ThreadPool, RefusesAnImpossibleSize) {
    EXPECT_EQ(testing::error_from([] { const ThreadPool thread_pool(0); }),
              "cannot run on 0 threads; choose from 1 to 1024");
}

}  // namespace
}  // namespace dusknet
