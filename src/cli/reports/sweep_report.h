#pragma once

#include <string>

#include "api/dusknet/sweep.h"
#include "cli/console.h"
#include "core/stopwatch.h"

namespace dusknet::cli {

/// Tells the user of a sweep: its progress on stderr, and its outcome on stdout.
class SweepReport : public ConsoleListener<SweepListener> {
public:
    /// `options` must outlive the report.
    explicit SweepReport(const SweepOptions& options) : options_(options) {}

    bool should_stop() override;
    void may_train(const TaskSummary& task, int fronts, size_t count) override;
    void measuring(const Candidate& candidate, size_t place, size_t count, double share) override;
    void will_train(size_t count, double seconds) override;
    void training(const Candidate& candidate, size_t place, size_t count) override;
    void training_step(int step, int steps, double average_loss, double seconds_left) override;
    void trained(const Candidate& candidate, const Accuracy& accuracy) override;
    void failed(const Candidate& candidate, const std::string& reason) override;

    /// Prints the first front, the winner and what to run next. Returns whether all went well.
    bool conclude(const SweepResult& standings) const;

private:
    const SweepOptions& options_;
    std::string in_training_;  // "2/5 NAME"
    Stopwatch since_start_;
    Stopwatch since_logged_;
};

}  // namespace dusknet::cli
