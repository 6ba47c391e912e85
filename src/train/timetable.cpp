#include "train/timetable.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

constexpr int most_evaluations = 40;
constexpr int most_sizes_sampled = 1000;

}  // namespace

Timetable::Timetable(TrainingSettings settings, std::optional<EvaluationInterval> evaluations, uint64_t seed)
    : settings_(std::move(settings)) {
    if (evaluations) interval_ = std::max(evaluations->steps, evaluations->is_exact ? 1 : steps() / most_evaluations);
    const int sizes = std::min(divide_up(steps(), MultiScale::steps_per_size), most_sizes_sampled);
    for (int each = 0; each < sizes; ++each) {
        mean_work_ += work_at(settings_.multi_scale.size_at(each * MultiScale::steps_per_size + 1, seed)) / sizes;
    }
}

bool Timetable::evaluates_after(int step) const {
    if (interval_ == 0) return false;
    return step == steps() ||
           (step % interval_ == 0 && step >= settings_.schedule.burn_in && steps() - step >= interval_ / 2);
}

double Timetable::work_at(Size size) const {
    const Size own = settings_.multi_scale.size;
    return static_cast<double>(size.width) * size.height / own.width / own.height;
}

double Timetable::seconds_after(int step, const Durations& durations) const {
    if (step >= steps()) return 0;
    const double resizing = settings_.multi_scale.spread == 1 ? 0 : durations.resize / MultiScale::steps_per_size;
    const double settling =
        static_cast<double>(Trainer::batch_norm_mini_batches(settings_, steps())) / settings_.subdivisions;
    const int evaluations = interval_ == 0 ? 0 : std::max(1, (steps() - step + interval_ / 2) / interval_);
    return (steps() - step) * (durations.step * mean_work_ + resizing) + settling * durations.step +
           evaluations * durations.evaluation;
}

int steps_that_fit(const TrainingSettings& settings, std::optional<EvaluationInterval> evaluations, uint64_t seed,
                   const Durations& durations, int done, double seconds) {
    int fitting = done + 1;
    for (int stride = 1 << 28; stride > 0; stride /= 2) {
        const Timetable longer(refit(settings, fitting + stride), evaluations, seed);
        if (longer.seconds_after(done, durations) <= seconds) fitting += stride;
    }
    return fitting;
}

}  // namespace dusknet
