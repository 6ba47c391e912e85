#include "train/optimizer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
#include "image/each_isa.h"

namespace dusknet {
namespace {

/// Grows with the magnitude, and is largest for infinities and NaN. A maximum of these vectorises; one of floats
/// does not.
constexpr int32_t magnitude_bits(float value) { return std::bit_cast<int32_t>(value) & INT32_MAX; }

constexpr int32_t infinite = magnitude_bits(std::numeric_limits<float>::infinity());

// The vector loops, each over a run of one array. Every instruction set gives the same bits. The first two clear the
// gradient, and return whether all that they wrote is finite.

FOR_EACH_ISA bool sgd(std::span<float> values, float* __restrict gradient, float* __restrict velocity,
                      UpdateFactors factors) {
    int32_t largest = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        velocity[i] = factors.momentum * velocity[i] + factors.gradient * gradient[i] - factors.decay * values[i];
        values[i] += factors.rate * velocity[i];
        gradient[i] = 0;
        largest = std::max(largest, magnitude_bits(values[i]));
    }
    return largest < infinite;
}

FOR_EACH_ISA bool adam(std::span<float> values, float* __restrict gradient, float* __restrict mean,
                       float* __restrict square, UpdateFactors factors) {
    int32_t largest = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        const float push = factors.gradient * gradient[i] - factors.decay * values[i];
        mean[i] = factors.momentum * mean[i] + (1 - factors.momentum) * push;
        square[i] = factors.beta2 * square[i] + (1 - factors.beta2) * push * push;
        values[i] += factors.rate * mean[i] / (std::sqrt(square[i]) + factors.epsilon);
        gradient[i] = 0;
        largest = std::max(largest, magnitude_bits(std::abs(values[i]) + square[i]));
    }
    return largest < infinite;
}

FOR_EACH_ISA double sum_of_squares(std::span<const float> values) {
    constexpr size_t lanes = 32;
    std::array<float, lanes> sums{};
    for (; values.size() >= lanes; values = values.subspan(lanes)) {
        for (size_t i = 0; i < lanes; ++i) sums[i] += values[i] * values[i];
    }
    for (size_t i = 0; i < values.size(); ++i) sums[i] += values[i] * values[i];
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// Moves `average` by `share` of the way to `values`.
FOR_EACH_ISA void blend(std::span<const float> values, float* __restrict average, float share) {
    for (size_t i = 0; i < values.size(); ++i) average[i] += share * (values[i] - average[i]);
}

}  // namespace

Optimizer::Optimizer(TrainingSettings settings, ParameterStore& store, ThreadPool& thread_pool)
    : settings_(std::move(settings)),
      store_(store),
      thread_pool_(thread_pool),
      factors_(store.specs().size()),
      updates_(store.specs().size()) {
    constexpr size_t piece_floats = 8192;  // few enough to stay in the cache from one loop over a piece to the next
    size_t total = 0;
    for (ParameterId id = 0; id < std::ssize(store.specs()); ++id) {
        const size_t floats = store.specs()[id].count();
        for (size_t first = 0; first < floats; first += piece_floats) {
            const size_t count = std::min(piece_floats, floats - first);
            pieces_.push_back({.id = id, .first = first, .count = count, .offset = claim_lines(total, count)});
        }
    }
    velocity_ = Buffer(total);
    if (settings_.optimizer.adam) square_ = Buffer(total);
    if (settings_.optimizer.ema_alpha > 0) average_ = Buffer(total);
}

bool Optimizer::update(int step, float rate) {
    choose_factors(step, rate);
    std::atomic<bool> finite = settings_.optimizer.clip_norm == 0 || clip_gradient();
    const float share = share_of_average(step);
    thread_pool_.for_each(static_cast<int>(pieces_.size()), [&](int index, int /*worker*/) {
        if (!descend(pieces_[index])) finite = false;
        if (share > 0) add_to_average(pieces_[index], share, step == settings_.schedule.max_batches);
    });
    return finite;
}

std::vector<std::span<float>> Optimizer::state() {
    std::vector<std::span<float>> parts{updates_, {&averaged_steps_, 1}};
    for (const Buffer* buffer : {&velocity_, &square_, &average_}) {
        if (buffer->size() == 0) continue;
        // Without the gaps between pieces, which a state file must not depend on.
        for (const Piece& piece : pieces_) parts.emplace_back(buffer->data() + piece.offset, piece.count);
    }
    return parts;
}

void Optimizer::choose_factors(int step, float rate) {
    const int frozen = settings_.frozen_layers(step);
    for (size_t id = 0; id < factors_.size(); ++id) {
        const ParameterSpec& spec = store_.specs()[id];
        const UpdateRule& rule = settings_.rules.at(spec.layer);
        const bool rests =
            is_statistic(spec) || spec.layer < frozen || step < rule.first_update || rule.learning_rate == 0;
        factors_[id].reset();
        if (!rests) factors_[id] = factors_of(rate * rule.learning_rate, spec.role == rule.decayed, ++updates_[id]);
    }
}

UpdateFactors Optimizer::factors_of(float rate, bool decays, double update) const {
    const OptimizerSettings& keys = settings_.optimizer;
    const auto images = static_cast<float>(settings_.batch);
    if (!keys.adam)
        return {.decay = decays ? keys.decay * images : 0, .rate = rate / images, .momentum = keys.momentum};
    // Both moments start at zero; the correction for that is folded into the rate and epsilon.
    const auto mean_share = static_cast<float>(1 - std::pow(keys.beta1, update));
    const auto root_share = static_cast<float>(std::sqrt(1 - std::pow(keys.beta2, update)));
    return {.decay = keys.decay * images,
            .rate = rate * root_share / mean_share,
            .momentum = keys.beta1,
            .beta2 = keys.beta2,
            .epsilon = keys.epsilon * root_share};
}

bool Optimizer::clip_gradient() {
    std::vector<double> squared_lengths(pieces_.size());
    thread_pool_.for_each(static_cast<int>(pieces_.size()), [&](int index, int /*worker*/) {
        const Piece& piece = pieces_[index];
        squared_lengths[index] = factors_[piece.id] ? sum_of_squares(piece.of(store_.gradient(piece.id))) : 0;
    });
    const double length = std::sqrt(std::accumulate(squared_lengths.begin(), squared_lengths.end(), 0.0));
    const double longest = double{settings_.optimizer.clip_norm} * settings_.batch;
    for (std::optional<UpdateFactors>& factor : factors_) {
        if (factor && length > longest) factor->gradient = static_cast<float>(longest / length);
    }
    return std::isfinite(length);
}

/// The weight of this step in the average, which covers the second half of the run. Until `ema_alpha` takes over,
/// the average lags by a tenth of the steps that it has seen, so that a short run forgets its start too.
float Optimizer::share_of_average(int step) {
    const float alpha = settings_.optimizer.ema_alpha;
    if (alpha == 0 || step <= settings_.schedule.max_batches / 2) {
        averaged_steps_ = 0;
        return 0;
    }
    const float earlier = averaged_steps_++;
    return 1 - std::min(alpha, earlier / (earlier + 9));
}

bool Optimizer::descend(const Piece& piece) {
    const std::span<float> values = piece.of(store_.array(piece.id));
    const std::span<float> gradient = piece.of(store_.gradient(piece.id));
    const std::optional<UpdateFactors>& factor = factors_[piece.id];
    if (!factor) {
        std::ranges::fill(gradient, 0.0F);
        return all_finite(values);
    }
    float* const moment = velocity_.data() + piece.offset;
    const bool finite = settings_.optimizer.adam
                            ? adam(values, gradient.data(), moment, square_.data() + piece.offset, *factor)
                            : sgd(values, gradient.data(), moment, *factor);
    const ParameterSpec& spec = store_.specs()[piece.id];
    if (const float clip = settings_.rules[spec.layer].clip; clip > 0 && spec.role == ParameterRole::weights) {
        for (float& value : values) value = std::clamp(value, -clip, clip);
    }
    return finite;
}

void Optimizer::add_to_average(const Piece& piece, float share, bool last) {
    const std::span<float> values = piece.of(store_.array(piece.id));
    float* const mean = average_.data() + piece.offset;
    blend(values, mean, share);
    if (last) std::copy_n(mean, piece.count, values.data());
}

}  // namespace dusknet
