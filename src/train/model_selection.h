#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "train/checkpoints.h"
#include "train/map_evaluator.h"

namespace dusknet {

/// Whether a model leads another by more than the luck of the validation images, going by their APs on the same
/// bootstrap samples. If the leader was picked as the best of several `contenders`, it had as many chances to be lucky.
bool leads_beyond_noise(std::span<const double> leader, std::span<const double> other, int contenders = 1);

/// Keeps the `_best` file of a run. Until the last step it has the highest COCO AP so far. Then the final weights
/// replace it, unless it leads them beyond the noise.
class BestWeights {
public:
    /// Measures the file that is there already: the images or the size may have changed since it was written.
    /// `cfg` is for messages.
    BestWeights(const MapEvaluator& evaluator, Checkpoints& checkpoints, std::filesystem::path cfg);

    /// `metrics` are those of `store`, which has `seen` so many images.
    void offer(const ParameterStore& store, int64_t seen, const Metrics& metrics);
    void offer_final(const ParameterStore& store, int64_t seen, const Metrics& metrics, int contenders);

    /// The file's, or `TrainingStep::unmeasured` if there is none.
    float map() const { return metrics_ ? static_cast<float>(metrics_->map) : TrainingStep::unmeasured; }

    /// The step that gave the file, if it is one of these.
    std::optional<int> step_in(std::span<const TrainingStep> history) const;

private:
    void save(const ParameterStore& store, int64_t seen, const Metrics& metrics);

    const MapEvaluator& evaluator_;
    Checkpoints& checkpoints_;
    std::filesystem::path cfg_;
    std::filesystem::path file_;
    std::optional<Metrics> metrics_;
    int64_t seen_ = 0;
};

}  // namespace dusknet
