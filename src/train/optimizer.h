#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/thread_pool.h"
#include "graph/parameter_store.h"
#include "train/settings.h"

namespace dusknet {

/// Batch norm's means and variances are measured, and never learnt.
inline bool is_statistic(const ParameterSpec& spec) {
    return spec.role == ParameterRole::mean || spec.role == ParameterRole::variance;
}

/// What one update does to one array.
struct UpdateFactors {
    float gradient = 1;  // what is left of the gradient after clipping
    float decay = 0;
    float rate = 0;
    float momentum = 0;
    float beta2 = 0;    // Adam
    float epsilon = 0;  // Adam
};

/// Applies a store's gradients to its arrays, by SGD with momentum or by Adam. Any number of threads gives the same
/// bits.
class Optimizer {
public:
    /// `store` and `thread_pool` must outlive this object.
    Optimizer(TrainingSettings settings, ParameterStore& store, ThreadPool& thread_pool);

    /// Applies and clears the gradients, which point downhill and are sums over the `batch` images of a step. With
    /// `ema_alpha`, step `max_batches` leaves the averaged arrays in the store. Returns false if the store now holds
    /// a value that is not finite; neither it nor `state` is then of any use.
    [[nodiscard]] bool update(int step, float rate);

    /// All that it remembers between steps, to save or to restore. It starts as zeros, which suits any step. The
    /// sizes depend only on the store's arrays, on `adam` and on whether there is an `ema_alpha`.
    std::vector<std::span<float>> state();

private:
    /// A run of one array, and one task for the thread pool. Arrays are cut the same way for any number of threads, so
    /// sums do not depend on it.
    struct Piece {
        ParameterId id = 0;
        size_t first = 0;
        size_t count = 0;
        size_t offset = 0;  // in the optimiser's own buffers

        std::span<float> of(std::span<float> array) const { return array.subspan(first, count); }
    };

    void choose_factors(int step, float rate);
    UpdateFactors factors_of(float rate, bool decays, double update) const;
    float share_of_average(int step);
    void add_to_average(const Piece& piece, float share, bool last);

    // Each returns whether its results are finite.
    bool clip_gradient();
    bool descend(const Piece& piece);

    TrainingSettings settings_;
    ParameterStore& store_;
    ThreadPool& thread_pool_;
    std::vector<Piece> pieces_;
    std::vector<std::optional<UpdateFactors>> factors_;  // by array; none if this step leaves it alone

    // What `state` gives.
    std::vector<float> updates_;  // how many each array has had
    float averaged_steps_ = 0;
    Buffer velocity_;  // for Adam, the mean gradient
    Buffer square_;
    Buffer average_;
};

}  // namespace dusknet
