#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/sweep/json_files.h"

namespace dusknet {

/// All that is known of one candidate: its results, and then the verdicts that `rank` draws from them.
struct Standing {
    Candidate candidate;
    std::optional<UntrainedScore> score;
    std::optional<Latency> latency;
    std::optional<Accuracy> accuracy;
    std::string failure;
    bool is_shortlisted = false;

    // The fronts are against latency, among the candidates that are fast enough; 0 stands for none.
    bool is_too_slow = false;
    bool is_in_doubt = false;  // over the limit, but on a busy machine
    int nwot_front = 0;
    int map_front = 0;
    bool ties_with_best = false;
    bool is_winner = false;

    bool awaits_measuring() const { return failure.empty() && !(score && latency); }
    bool awaits_training() const { return failure.empty() && is_shortlisted && !accuracy; }
    bool is_eligible() const { return score && latency && !is_too_slow && !is_in_doubt; }
    bool was_timed_busy() const { return latency && latency->is_busy; }

    /// "winner", "tied", "trained", "shortlisted", "too slow", "in doubt", "failed" or "scored".
    std::string status() const;
};

struct Standings {
    std::vector<Standing> rows;
    std::string bench;
    std::optional<TaskSummary> task;
    std::optional<float> max_ms;

    /// Null while work is outstanding or a candidate is in doubt, and if nothing is fast enough.
    const Standing* winner() const;
};

/// Fills in the verdicts. With a task, the winner is the fastest candidate whose mAP ties with the best. Without one,
/// it has the highest NWOT.
void rank(Standings& standings);

/// The candidates that are worth training, the most promising first: those on the first `fronts` fronts, and the
/// pretrained ones, of which NWOT says little.
Shortlist shortlist_of(const Standings& standings, int fronts);

}  // namespace dusknet
