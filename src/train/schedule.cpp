#include "train/schedule.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>

#include "core/arithmetic.h"
#include "core/random.h"

namespace dusknet {
namespace {

double product_of_scales(const Schedule& schedule, int step) {
    double product = 1;
    for (size_t i = 0; i < schedule.steps.size() && schedule.steps[i] <= step; ++i) product *= schedule.scales[i];
    return product;
}

/// Falls from 1 to 0 in each cycle.
double cosine_with_restarts(const Schedule& schedule, int step) {
    int64_t cycle = std::max(1, schedule.sgdr_cycle > 0 ? schedule.sgdr_cycle : schedule.max_batches);
    int64_t place = schedule.sgdr_mult == 1 ? (step - 1) % cycle + 1 : step;
    for (; place > cycle; cycle *= schedule.sgdr_mult) place -= cycle;
    return (1 + std::cos(std::numbers::pi * static_cast<double>(place) / static_cast<double>(cycle))) / 2;
}

double rate_of_policy(const Schedule& schedule, int step, uint64_t seed) {
    const double rate = schedule.learning_rate;
    switch (schedule.policy) {
        case Policy::constant: break;
        case Policy::steps: return rate * product_of_scales(schedule, step);
        case Policy::step: return rate * std::pow(schedule.scale, std::floor(1.0 * step / schedule.step));
        case Policy::exp: return rate * std::pow(schedule.gamma, step);
        case Policy::poly:
            return rate * std::pow(1 - 1.0 * step / std::max(step, schedule.max_batches), schedule.power);
        case Policy::sigmoid: return rate / (1 + std::exp(schedule.gamma * (step - schedule.step)));
        case Policy::random: {
            Random random(seed);
            random.skip(step);
            return rate * std::pow(random.uniform(0, 1), schedule.power);
        }
        case Policy::sgdr:
            return std::lerp(double{schedule.learning_rate_min}, rate, cosine_with_restarts(schedule, step));
    }
    return rate;
}

/// Rounded up, so that no cycle vanishes, and none restarts in the last few steps.
int in_proportion(int steps, int from, int to) {
    return static_cast<int>(std::min<int64_t>(divide_up<int64_t>(int64_t{steps} * to, from), INT_MAX));
}

/// The scale factor takes one of this many levels on each side of 1, so that `sizes` can list every outcome.
constexpr int levels = 128;

/// `level` runs from -levels, the smallest size, to +levels.
Size size_at_level(const MultiScale& scale, int level) {
    if (scale.spread == 1) return scale.size;
    const double growth = 1 + (scale.spread - 1.0) * std::abs(level) / levels;
    const double factor = level < 0 ? 1 / growth : growth;
    const auto scaled = [&](int side) {
        return static_cast<int>(std::lround(factor * side / scale.resize_step + 1)) * scale.resize_step;
    };
    const Size size{scaled(scale.size.width), scaled(scale.size.height)};
    const bool grew = size.width > scale.size.width || size.height > scale.size.height;
    return level < 0 && grew ? scale.size : size;
}

}  // namespace

float rate_at(const Schedule& schedule, int step, uint64_t seed) {
    if (step >= schedule.burn_in) return static_cast<float>(rate_of_policy(schedule, step, seed));
    return static_cast<float>(schedule.learning_rate * std::pow(1.0 * step / schedule.burn_in, schedule.power));
}

int refit_step(int step, int from, int to) {
    if (step <= 0 || step == INT_MAX || from == 0) return step;
    return std::max(in_proportion(step, from, to), std::min(step, to / 10));
}

Schedule refit(Schedule schedule, int max_batches) {
    const int from = std::exchange(schedule.max_batches, max_batches);
    if (from == 0 || max_batches == 0) return schedule;
    schedule.burn_in = refit_step(schedule.burn_in, from, max_batches);
    for (int& step : schedule.steps) step = refit_step(step, from, max_batches);
    schedule.step = in_proportion(schedule.step, from, max_batches);
    schedule.sgdr_cycle = in_proportion(schedule.sgdr_cycle, from, max_batches);
    const double pace = 1.0 * from / max_batches;
    schedule.gamma = schedule.policy == Policy::exp ? std::pow(schedule.gamma, pace) : schedule.gamma * pace;
    return schedule;
}

Size MultiScale::size_at(int step, uint64_t seed) const {
    Random random(~seed);  // inverted, to be independent of the seed's other uses
    random.skip((step - 1) / steps_per_size);
    return size_at_level(*this, random.between(-levels, levels));
}

std::vector<Size> MultiScale::sizes() const {
    std::vector<Size> all;
    for (int level = -levels; level <= levels; ++level) {
        const Size next = size_at_level(*this, level);
        if (all.empty() || next != all.back()) all.push_back(next);
    }
    return all;
}

}  // namespace dusknet
