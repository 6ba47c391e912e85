#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/mini_batch.h"
#include "dataset/sampler.h"
#include "runtime/model.h"
#include "runtime/plan.h"
#include "train/history.h"
#include "train/optimizer.h"

namespace dusknet {

/// Takes the steps of training: forward, loss and backward for each mini-batch, and then the optimiser. A step depends
/// only on the seed, the parameters, the optimiser's state and the record of the step before, which is why a run can be
/// resumed exactly.
class Trainer {
public:
    /// All that it takes by reference must outlive it.
    Trainer(const Model& model, ParameterStore& store, const Sampler& sampler, TrainingSettings settings, uint64_t seed,
            const PlanOptions& engine, ThreadPool& thread_pool);

    /// Leaves the record's time and mAP to the caller. Its loss is NaN if a parameter is no longer finite.
    TrainingStep step_after(const TrainingStep& previous);

    /// Measures batch norm's means and variances anew, at the cfg's size. The rolling ones lag behind the weights, and
    /// do not fit the averaged weights that `ema_alpha` ends with. Returns whether they are finite.
    [[nodiscard]] bool update_batch_norm(const TrainingStep& last);

    /// How many mini-batches `update_batch_norm` runs after a run of `steps`.
    static int batch_norm_mini_batches(const TrainingSettings& settings, int steps);

    /// The bytes of activations that each image of a mini-batch would take. Allocates none of them.
    static size_t bytes_per_image(const Graph& graph, const TrainingSettings& settings, const PlanOptions& engine);

    std::vector<std::span<float>> optimizer_state() { return optimizer_.state(); }

private:
    /// Packs the current weights. The passes are compiled again only if the size or the frozen layers have changed.
    void prepare(Size size, int frozen_layers);

    /// Adds the gradients to those in the store. Returns the cost: the mean over the heads, summed over the images.
    double run_mini_batch(int64_t first_sample, int64_t seen, float momentum);

    /// How far mini-batch number `mini_batches` moves the rolling statistics towards its own.
    float batch_norm_momentum(int64_t mini_batches) const;

    const Model& model_;
    ParameterStore& store_;
    const Sampler& sampler_;
    TrainingSettings settings_;
    uint64_t seed_;
    const PlanOptions& engine_;
    ThreadPool& thread_pool_;
    Optimizer optimizer_;

    Graph graph_{{}};  // at the size of `passes_`
    int frozen_layers_ = 0;
    std::unique_ptr<TrainingProgram> passes_;
};

}  // namespace dusknet
