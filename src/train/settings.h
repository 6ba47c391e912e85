#pragma once

#include <optional>
#include <vector>

#include "dataset/augmentation.h"
#include "formats/cfg/cfg.h"
#include "graph/parameters.h"
#include "train/schedule.h"

namespace dusknet {

struct OptimizerSettings {
    float momentum = 0.9F;
    float decay = 0.0001F;
    bool adam = false;
    float beta1 = 0.9F;
    float beta2 = 0.999F;
    float epsilon = 0.000001F;
    float ema_alpha = 0;  // 0: weights are not averaged
    float clip_norm = 0;  // the longest that the mean gradient of an image may be; 0: any length
};

/// How one layer is updated.
struct UpdateRule {
    float learning_rate = 1;  // a factor; 0 if the layer is never updated
    int first_update = 0;     // the step at which updates start
    int frozen_until = 0;     // before this step, neither this layer nor any before it gets a gradient
    float clip = 0;           // the largest magnitude of a weight; 0: any
    std::optional<ParameterRole> decayed = ParameterRole::weights;  // the arrays that SGD decays
};

/// All that a cfg says about training, but for the losses, which are in the graph's heads.
struct TrainingSettings {
    int batch = 1;  // the images of a step: a multiple of `subdivisions`
    int subdivisions = 1;
    Schedule schedule;
    OptimizerSettings optimizer;
    MultiScale multi_scale;
    Augmentation augmentation;
    std::vector<UpdateRule> rules;     // one for each layer
    std::vector<Diagnostic> warnings;  // about training alone: those of loading the network are not repeated

    int mini_batch() const { return batch / subdivisions; }

    /// How many layers, from the first, get no gradient at `step`.
    int frozen_layers(int step) const;
};

/// Adds to `problems` all that would keep the network from training. If it adds any, the result is only a guess.
TrainingSettings read_training_settings(const Cfg& cfg, std::vector<Diagnostic>& problems);

/// The same, but throws the first problem.
TrainingSettings read_training_settings(const Cfg& cfg);

/// The same training in another number of steps. Always refit the settings as read, since steps are rounded.
TrainingSettings refit(TrainingSettings settings, int max_batches);

}  // namespace dusknet
