#pragma once

#include <exception>

#include "api/dusknet/train.h"
#include "cli/console.h"
#include "core/stopwatch.h"

namespace dusknet::cli {

/// Tells the user of a run: a status line on a terminal, and Darknet's log lines if stdout is anything else.
class TrainingReport : public ConsoleListener<TrainingListener> {
public:
    /// `options` must outlive the report.
    explicit TrainingReport(const TrainOptions& options) : options_(options) {}

    void start(const TrainingOutlook& outlook) override;
    void step(const TrainingProgress& progress) override;
    bool should_stop() override;

    /// Says what was written, and what to run next. Throws if stdout failed on the way.
    void conclude(const TrainingResult& result) const;

private:
    void log(const TrainingProgress& progress);
    void show(const TrainingProgress& progress);

    const TrainOptions& options_;
    TrainingOutlook outlook_;
    bool has_forecast_ = false;
    float latest_map_ = TrainingStep::unmeasured;
    std::exception_ptr stdout_failure_;  // held back until the run has been saved
    Stopwatch since_start_;
    Stopwatch since_shown_;
};

}  // namespace dusknet::cli
