#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace dusknet {

enum class Policy { constant, steps, step, exp, poly, sigmoid, random, sgdr };

/// How long training lasts and how its learning rate moves. The names are those of the cfg's keys. A step is one
/// update, and steps count from 1 to `max_batches`.
struct Schedule {
    int max_batches = 0;  // 0 if the cfg has none
    float learning_rate = 0.001F;
    int burn_in = 0;
    float power = 4;
    Policy policy = Policy::constant;
    std::vector<int> steps;
    std::vector<float> scales;  // one for each of `steps`
    int step = 1;
    float scale = 1;
    double gamma = 1;
    float learning_rate_min = 0.00001F;
    int sgdr_cycle = 0;  // 0 stands for `max_batches`
    int sgdr_mult = 2;
};

/// Only the `random` policy uses the seed.
float rate_at(const Schedule& schedule, int step, uint64_t seed = 0);

/// The step of a run of `to` steps that matches `step` in a run of `from`. Early steps keep their place for as long as
/// they lie in the first tenth, since a short run needs its warm-up as much as a long one.
int refit_step(int step, int from, int to);

/// The same curve over another number of steps. To refit the keys of layers too, refit the TrainingSettings.
Schedule refit(Schedule schedule, int max_batches);

/// The sizes at which a network trains.
struct MultiScale {
    static constexpr int steps_per_size = 10;

    Size size;         // the cfg's
    float spread = 1;  // sides grow or shrink by up to this factor; with 1 they stay as they are
    int resize_step = 32;

    /// Steps count from 1.
    Size size_at(int step, uint64_t seed) const;

    /// All that `size_at` can give, from the smallest to the largest.
    std::vector<Size> sizes() const;
};

}  // namespace dusknet
