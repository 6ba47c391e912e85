#pragma once

#include <set>
#include <string>

#include "core/stopwatch.h"
#include "lab/sweep/sweep.h"

namespace dusknet::cli {

/// Tells the user of a sweep: its progress on stderr, and its outcome on stdout.
class SweepReport : public SweepListener {
public:
    /// `options` must outlive the report.
    explicit SweepReport(const SweepOptions& options) : options_(options) {}

    void note(const std::string& text) override;
    void warn(const Diagnostic& warning) override;
    void fault(const Diagnostic& error) override;
    void start(const TrainingOutlook& outlook) override;
    void step(const TrainingProgress& progress) override;
    bool should_stop() override;

    void may_train(const SweepSettings& settings, size_t count) override;
    void measuring(const Candidate& candidate, size_t place, size_t count, double share) override;
    void will_train(size_t count, double seconds) override;
    void training(const Candidate& candidate, size_t place, size_t count) override;
    void trained(const Candidate& candidate, const Accuracy& accuracy) override;

    /// Prints the first front, the winner and what to run next. Returns whether all went well.
    bool conclude(const Standings& standings) const;

private:
    const SweepOptions& options_;
    std::set<std::string> warnings_;  // candidates repeat those about their cfg and the data
    bool had_fault_ = false;
    std::string in_training_;  // "2/5 NAME"
    int steps_ = 0;
    Stopwatch since_start_;
    Stopwatch since_logged_;
};

}  // namespace dusknet::cli
