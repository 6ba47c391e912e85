#include "runtime/contention.h"

#include <gtest/gtest.h>

#include <vector>

#include "runtime/profile.h"

namespace dusknet::testing {
namespace {

double lost_of_100_ms(const std::vector<ContentionWatch::Waits>& waits, int cores) {
    return ContentionWatch::lost_share(waits, 100, static_cast<int>(waits.size()), cores);
}

TEST(Contention, IsTheWaitOfTheThreadThatWaitedLongest) {
    EXPECT_DOUBLE_EQ(lost_of_100_ms({{.ms = 51, .turns = 10}}, 1), 0.5);
    EXPECT_DOUBLE_EQ(lost_of_100_ms({{}, {.ms = 5}, {.ms = 30}, {}}, 8), 0.3);
}

TEST(Contention, IsNotTheTimeThatWakingTakes) { EXPECT_EQ(lost_of_100_ms({{.ms = 30, .turns = 600}}, 1), 0); }

TEST(Contention, IsNotOurThreadsWaitingForEachOther) {
    EXPECT_EQ(lost_of_100_ms({{.ms = 60}, {.ms = 40}}, 1), 0);
    EXPECT_DOUBLE_EQ(lost_of_100_ms({{.ms = 75}, {.ms = 75}}, 1), 0.25);
}

TEST(Contention, IsNoneWhereTheSystemDoesNotTell) { EXPECT_EQ(ContentionWatch::lost_share({}, 0, 4, 2), 0); }

TEST(Contention, IsNotBlamedOnTheStepThatItInterrupts) {
    const std::vector<TimedPass> passes{{7, {5, 2}}, {8, {1, 7}}, {6, {4, 2}}};
    EXPECT_EQ(typical_step_ms(passes), (std::vector<double>{5, 2}));
    EXPECT_EQ(shortest_step_ms(passes), (std::vector<double>{1, 2}));
}

}  // namespace
}  // namespace dusknet::testing
