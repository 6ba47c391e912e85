#include "train/model_selection.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/percentile.h"
#include "runtime/stored_parameters.h"

namespace dusknet {

bool leads_beyond_noise(std::span<const double> leader, std::span<const double> other, int contenders) {
    // Both met the same samples, so the images that are hard for both cancel out.
    std::vector<double> lead(std::min(leader.size(), other.size()));
    for (size_t sample = 0; sample < lead.size(); ++sample) lead[sample] = leader[sample] - other[sample];
    return percentile_of(std::move(lead), 2.5 / contenders) > 0;  // the 95% interval, with Bonferroni's correction
}

BestWeights::BestWeights(const MapEvaluator& evaluator, Checkpoints& checkpoints, std::filesystem::path cfg)
    : evaluator_(evaluator), checkpoints_(checkpoints), cfg_(std::move(cfg)), file_(checkpoints.weights_path("best")) {
    try {
        seen_ = WeightsFile(file_).seen();
        metrics_ = evaluator_.measure(StoredParameters(file_, evaluator_.graph(), cfg_));
    } catch (const Error&) {
        metrics_.reset();  // there is none, or it is for another network
    }
}

void BestWeights::offer(const ParameterStore& store, int64_t seen, const Metrics& metrics) {
    if (!metrics_ || metrics.coco_ap >= metrics_->coco_ap) save(store, seen, metrics);
}

void BestWeights::offer_final(const ParameterStore& store, int64_t seen, const Metrics& metrics, int contenders) {
    // A bootstrap of a handful of images shows too little noise, so the lead must also be worth more than one image.
    if (metrics_ && metrics_->coco_ap - metrics.coco_ap > 1 / static_cast<double>(evaluator_.images())) {
        const Metrics earlier = evaluator_.measure_with_bootstrap(StoredParameters(file_, evaluator_.graph(), cfg_));
        if (leads_beyond_noise(earlier.resampled, evaluator_.measure_with_bootstrap(store).resampled, contenders))
            return;
    }
    save(store, seen, metrics);
}

std::optional<int> BestWeights::step_in(std::span<const TrainingStep> history) const {
    const auto found = std::ranges::find_if(
        history, [&](const TrainingStep& row) { return row.has_map() && row.seen == seen_ && row.map == map(); });
    return found == history.end() ? std::nullopt : std::optional(found->step);
}

void BestWeights::save(const ParameterStore& store, int64_t seen, const Metrics& metrics) {
    checkpoints_.save_weights("best", store, seen);
    metrics_ = metrics;
    seen_ = seen;
}

}  // namespace dusknet
