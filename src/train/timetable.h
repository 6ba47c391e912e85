#pragma once

#include <optional>

#include "train/settings.h"

namespace dusknet {

/// How long the parts of a run take, in seconds.
struct Durations {
    double step = 0;    // at the cfg's size
    double resize = 0;  // compiling the passes for another size
    double evaluation = 0;
};

/// How often mAP is measured.
struct EvaluationInterval {
    int steps = 1;
    bool is_exact = false;  // otherwise `steps` is the least, and a long run takes more
};

/// A run of a given length: after which steps it evaluates, and how long it takes.
class Timetable {
public:
    /// `settings` have been refitted to the run's number of steps. Without `evaluations`, mAP is never measured.
    Timetable(TrainingSettings settings, std::optional<EvaluationInterval> evaluations, uint64_t seed);

    int steps() const { return settings_.schedule.max_batches; }

    /// Whether mAP is measured after `step`: always after the last, and not during the burn-in or just before the end.
    bool evaluates_after(int step) const;

    /// The work of a step at `size`, as a multiple of that at the cfg's size.
    double work_at(Size size) const;

    /// The time from the end of `step` to the end of the run.
    double seconds_after(int step, const Durations& durations) const;

private:
    TrainingSettings settings_;
    int interval_ = 0;  // 0 if mAP is not measured
    double mean_work_ = 0;
};

/// The most steps that a run can have if those after `done` are to take `seconds`. It has at least one more.
int steps_that_fit(const TrainingSettings& settings, std::optional<EvaluationInterval> evaluations, uint64_t seed,
                   const Durations& durations, int done, double seconds);

}  // namespace dusknet
