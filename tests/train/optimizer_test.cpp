#include "train/optimizer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/random.h"

namespace dusknet {
namespace {

using ::testing::Each;
using ::testing::FloatNear;

constexpr ParameterId weights = 0;
constexpr ParameterId bias = 1;
constexpr ParameterId mean = 2;
constexpr ParameterId later_weights = 3;

TrainingSettings two_layers(OptimizerSettings optimizer) {
    return {.batch = 4, .schedule = {.max_batches = 20}, .optimizer = optimizer, .rules = {{}, {}}};
}

/// A model whose values all start at 1.
struct Rig {
    ParameterStore store;
    ThreadPool thread_pool;
    Optimizer optimizer;

    explicit Rig(const TrainingSettings& settings, int threads = 1, int64_t size = 37)
        : store({{0, ParameterRole::weights, size},
                 {0, ParameterRole::bias, 3},
                 {0, ParameterRole::mean, 3},
                 {1, ParameterRole::weights, 24}}),
          thread_pool(threads),
          optimizer(settings, store, thread_pool) {
        for (ParameterId id = 0; id <= later_weights; ++id) std::ranges::fill(store.array(id), 1.0F);
    }

    bool update(int step, float rate, float gradient) {
        for (const ParameterId id : {weights, bias, later_weights}) std::ranges::fill(store.gradient(id), gradient);
        return optimizer.update(step, rate);
    }

    void update_at_random(int step) {
        Random random(step);
        for (float& value : store.gradient(weights)) value = random.uniform(-1, 1);
        EXPECT_TRUE(optimizer.update(step, 0.01F));
    }

    std::vector<float> values(ParameterId id) const { return store.values(id, store.specs()[id].count()); }
};

auto all_near(float value) { return Each(FloatNear(value, 1e-5F)); }

TEST(Optimizer, TakesSgdStepsAndDecaysOnlyWeights) {
    Rig rig(two_layers({.momentum = 0.5F, .decay = 0.25F}));
    ASSERT_TRUE(rig.update(1, 0.4F, 3));
    EXPECT_THAT(rig.values(weights), all_near(1.2F));  // V = 3 - 1
    ASSERT_TRUE(rig.update(2, 0.4F, 3));
    EXPECT_THAT(rig.values(weights), all_near(1.48F));  // V = 1 + 3 - 1.2
    EXPECT_THAT(rig.values(bias), all_near(1.75F));     // V = 3, then 4.5
    EXPECT_THAT(rig.values(mean), Each(1));
    EXPECT_EQ(std::ranges::count(rig.store.gradient(weights), 0.0F), 37);
}

TEST(Optimizer, TakesAdamSteps) {
    Rig rig(two_layers({.decay = 0.25F, .adam = true, .beta1 = 0.5F, .beta2 = 0.75F, .epsilon = 2}));
    ASSERT_TRUE(rig.update(1, 1, 3));
    EXPECT_THAT(rig.values(bias), all_near(1.5F));  // g = 2, so 2 / (2 + 2)
    ASSERT_TRUE(rig.update(2, 1, 5.5F));            // g = 4, M = 2.5, Q = 4.75
    EXPECT_THAT(rig.values(weights), all_near(1.5F + 2.5F / 0.75F / (std::sqrt(4.75F / 0.4375F) + 2)));
    EXPECT_THAT(rig.values(mean), Each(1));
}

TEST(Optimizer, FollowsTheRulesOfEachLayer) {
    TrainingSettings settings = two_layers({.decay = 0, .adam = true});
    settings.rules = {{.frozen_until = 3, .clip = 1.05F}, {.learning_rate = 2, .first_update = 2}};
    Rig rig(settings);
    ASSERT_TRUE(rig.update(1, 0.1F, 8));
    EXPECT_THAT(rig.values(later_weights), Each(1));
    ASSERT_TRUE(rig.update(2, 0.1F, 8));
    EXPECT_THAT(rig.values(later_weights), all_near(1.2F));
    EXPECT_THAT(rig.values(weights), Each(1));
    EXPECT_EQ(rig.store.gradient(weights)[0], 0);
    ASSERT_TRUE(rig.update(3, 0.1F, 8));
    EXPECT_THAT(rig.values(bias), all_near(1.1F));
    EXPECT_THAT(rig.values(weights), Each(1.05F));
}

TEST(Optimizer, ShortensOnlyALongGradient) {
    Rig rig(two_layers({.momentum = 0, .decay = 0, .clip_norm = 2}));  // 64 values, summed over 4 images
    ASSERT_TRUE(rig.update(1, 4, 100));
    EXPECT_THAT(rig.values(weights), all_near(2));
    ASSERT_TRUE(rig.update(2, 4, 0.5F));
    EXPECT_THAT(rig.values(weights), all_near(2.5F));
}

TEST(Optimizer, EndsWithTheAverageOfTheSecondHalf) {
    TrainingSettings settings = two_layers({.momentum = 0, .decay = 0, .ema_alpha = 0.15F});
    settings.schedule.max_batches = 6;
    Rig rig(settings);
    for (int step = 1; step <= 6; ++step) {
        EXPECT_THAT(rig.values(weights), all_near(static_cast<float>(step)));
        std::ranges::fill(rig.store.array(mean), static_cast<float>(step + 1));
        ASSERT_TRUE(rig.update(step, 4, 1));
    }
    const float average = 0.15F * (0.1F * 5 + 0.9F * 6) + 0.85F * 7;
    EXPECT_THAT(rig.values(weights), all_near(average));
    EXPECT_THAT(rig.values(mean), all_near(average));
}

TEST(Optimizer, NoticesValuesThatAreNotFinite) {
    for (const OptimizerSettings optimizer : {OptimizerSettings{}, {.adam = true}, {.clip_norm = 1}}) {
        for (const float bad : {NAN, INFINITY}) {
            Rig by_gradient(two_layers(optimizer));
            by_gradient.store.gradient(weights)[36] = bad;
            EXPECT_FALSE(by_gradient.optimizer.update(1, 0.1F));
            Rig by_statistics(two_layers(optimizer));
            by_statistics.store.array(mean)[1] = -bad;
            EXPECT_FALSE(by_statistics.optimizer.update(1, 0.1F));
        }
    }
}

TEST(Optimizer, ResumesToTheSameBitsOnOtherThreads) {
    for (const bool adam : {false, true}) {
        const TrainingSettings settings = two_layers({.adam = adam, .ema_alpha = 0.9F, .clip_norm = 1});
        Rig first(settings, 1, 30001);
        for (int step = 1; step <= 15; ++step) first.update_at_random(step);

        Rig second(settings, 3, 30001);
        for (ParameterId id = 0; id <= later_weights; ++id) first.store.read(id, 0, second.store.array(id));
        const std::vector<std::span<float>> saved = first.optimizer.state();
        for (size_t i = 0; i < saved.size(); ++i) std::ranges::copy(saved[i], second.optimizer.state()[i].begin());
        for (int step = 16; step <= 20; ++step) {
            first.update_at_random(step);
            second.update_at_random(step);
        }
        EXPECT_EQ(first.values(weights), second.values(weights));
    }
}

}  // namespace
}  // namespace dusknet
