#include "train/schedule.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace dusknet {
namespace {

using ::testing::ElementsAre;

TEST(Schedule, BurnsInByTheFourthPower) {
    const Schedule schedule{.learning_rate = 1, .burn_in = 10};
    EXPECT_FLOAT_EQ(rate_at(schedule, 5), 0.0625F);
    EXPECT_FLOAT_EQ(rate_at(schedule, 10), 1);
}

TEST(Schedule, MultipliesScalesUpToTheFirstStepStillToCome) {
    const Schedule schedule{
        .learning_rate = 1, .policy = Policy::steps, .steps = {-1, 20, 40, 30}, .scales = {0.1F, 5, 2, 3}};
    EXPECT_FLOAT_EQ(rate_at(schedule, 19), 0.1F);
    EXPECT_FLOAT_EQ(rate_at(schedule, 20), 0.5F);
    EXPECT_FLOAT_EQ(rate_at(schedule, 39), 0.5F);
    EXPECT_FLOAT_EQ(rate_at(schedule, 40), 3);
}

TEST(Schedule, FollowsEachFormula) {
    const auto rate = [](Policy policy, int step) {
        return rate_at({.max_batches = 100,
                        .learning_rate = 2,
                        .power = 2,
                        .policy = policy,
                        .step = 3,
                        .scale = 0.1F,
                        .gamma = 0.5},
                       step);
    };
    EXPECT_FLOAT_EQ(rate(Policy::constant, 7), 2);
    EXPECT_FLOAT_EQ(rate(Policy::step, 7), 0.02F);
    EXPECT_FLOAT_EQ(rate(Policy::exp, 3), 0.25F);
    EXPECT_FLOAT_EQ(rate(Policy::poly, 75), 0.125F);
    EXPECT_FLOAT_EQ(rate(Policy::poly, 150), 0);
    EXPECT_FLOAT_EQ(rate(Policy::sigmoid, 5), 2 / (1 + std::exp(1.0F)));
    float sum = 0;
    for (int step = 1; step <= 1000; ++step) sum += rate(Policy::random, step);
    EXPECT_NEAR(sum / 1000, 2.0 / 3, 0.06);  // three standard errors
}

TEST(Schedule, RestartsItsCosine) {
    Schedule schedule{.max_batches = 100, .learning_rate = 3, .policy = Policy::sgdr, .learning_rate_min = 1};
    EXPECT_FLOAT_EQ(rate_at(schedule, 50), 2);
    schedule.sgdr_cycle = 10;
    EXPECT_FLOAT_EQ(rate_at(schedule, 10), 1);
    EXPECT_FLOAT_EQ(rate_at(schedule, 20), 2);
    EXPECT_FLOAT_EQ(rate_at(schedule, 30), 1);
    schedule.sgdr_mult = 1;
    EXPECT_FLOAT_EQ(rate_at(schedule, 35), 2);
    EXPECT_FLOAT_EQ(rate_at(schedule, 40), 1);
}

TEST(Schedule, KeepsItsCurveWhenRefitted) {
    for (const Policy policy :
         {Policy::steps, Policy::step, Policy::exp, Policy::poly, Policy::sigmoid, Policy::sgdr}) {
        const Schedule whole{.max_batches = 1000,
                             .policy = policy,
                             .steps = {800, 900},
                             .scales = {0.1F, 0.1F},
                             .step = 300,
                             .scale = 0.5F,
                             .gamma = policy == Policy::exp ? 0.999 : 0.01,
                             .sgdr_cycle = 200};
        const Schedule tenth = refit(whole, 100);
        for (int step = 1; step <= 100; ++step) EXPECT_FLOAT_EQ(rate_at(tenth, step), rate_at(whole, 10 * step));
    }
}

TEST(Schedule, KeepsAWarmUpInAShortRun) {
    const Schedule schedule = refit({.max_batches = 500000, .burn_in = 1000, .steps = {-1, 20, 400000}}, 600);
    EXPECT_EQ(schedule.max_batches, 600);
    EXPECT_EQ(schedule.burn_in, 60);
    EXPECT_THAT(schedule.steps, ElementsAre(-1, 20, 480));
}

TEST(MultiScale, ChangesEveryTenStepsFrom320To608) {
    const MultiScale scale{.size = {416, 416}, .spread = 1.4F};
    std::set<int> widths;
    int differences = 0;
    for (int step = 1; step < 5000; step += 10) {
        const Size size = scale.size_at(step, 1);
        EXPECT_EQ(scale.size_at(step + 9, 1), size);
        EXPECT_EQ(size.width, size.height);
        widths.insert(size.width);
        differences += scale.size_at(step, 2) != size ? 1 : 0;
    }
    EXPECT_THAT(widths, ElementsAre(320, 352, 384, 416, 448, 480, 512, 544, 576, 608));
    EXPECT_EQ(scale.sizes().size(), widths.size());
    EXPECT_GT(differences, 250);
}

TEST(MultiScale, KeepsTheSizeWithoutASpread) {
    const MultiScale scale{.size = {100, 60}};
    EXPECT_EQ(scale.size_at(77, 1), scale.size);
    EXPECT_THAT(scale.sizes(), ElementsAre(scale.size));
}

}  // namespace
}  // namespace dusknet
