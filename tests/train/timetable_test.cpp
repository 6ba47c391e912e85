#include "train/timetable.h"

#include <gmock/gmock.h>

namespace dusknet::testing {
namespace {

using ::testing::ElementsAre;

TrainingSettings plain_settings() {
    return {.batch = 8, .schedule = {.max_batches = 110, .burn_in = 30}, .multi_scale = {.size = {320, 320}}};
}

TEST(Timetable, EvaluatesAfterTheBurnInAndAtTheEndButNotJustBefore) {
    const Timetable timetable(plain_settings(), EvaluationInterval{25}, 0);
    std::vector<int> steps;
    for (int step = 1; step <= timetable.steps(); ++step) {
        if (timetable.evaluates_after(step)) steps.push_back(step);
    }
    EXPECT_THAT(steps, ElementsAre(50, 75, 110));
    EXPECT_FALSE(Timetable(plain_settings(), {}, 0).evaluates_after(110));
}

TEST(Timetable, ABudgetCoversEvaluationsAndLargerSizes) {
    const Durations durations{.step = 0.1, .evaluation = 5};
    TrainingSettings settings = plain_settings();
    EXPECT_EQ(steps_that_fit(settings, {}, 0, durations, 0, 100.05), 1000 - 128 / 8);  // less the settling
    EXPECT_EQ(steps_that_fit(settings, EvaluationInterval{200}, 0, durations, 0, 100.05), 800 - 128 / 8);
    EXPECT_EQ(steps_that_fit(settings, {}, 0, durations, 40, 0), 41);
    settings.multi_scale.spread = 1.4F;
    EXPECT_LT(steps_that_fit(settings, {}, 0, durations, 0, 100), 900);
}

}  // namespace
}  // namespace dusknet::testing
