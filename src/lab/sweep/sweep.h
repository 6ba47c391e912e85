#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "api/dusknet/train.h"
#include "lab/sweep/settings.h"
#include "lab/sweep/standings.h"

namespace dusknet {

/// One of `count` processes that share a sweep. They may be numbered from 0 or from 1.
struct Shard {
    int number = 1;
    int count = 1;

    bool owns(size_t place) const { return (place + 1) % count == static_cast<size_t>(number % count); }
};

struct SweepOptions {
    std::filesystem::path folder;
    std::vector<Entrant> entrants;  // if none, the folder's own sweep goes on, with its earlier settings
    CandidateGrid grid;
    PlanOptions engine;
    TimingOptions timing;
    std::optional<int> nwot_images;
    bool times_again = false;
    Shard shard;

    std::optional<std::filesystem::path> data;
    TrainingBudget budget;
    std::optional<int> fronts;
};

/// Hears of a sweep, and of the training runs in it. If it wants to stop, the sweep saves and returns.
class SweepListener : public TrainingListener {
public:
    /// Before any timing, and so before it is known which candidates will train. `count` is the most that may.
    virtual void may_train(const SweepSettings& /*settings*/, size_t /*count*/) {}

    /// `share` is the part of this stage's work that is done.
    virtual void measuring(const Candidate& /*candidate*/, size_t /*place*/, size_t /*count*/, double /*share*/) {}

    virtual void will_train(size_t /*count*/, double /*seconds*/) {}
    virtual void training(const Candidate& /*candidate*/, size_t /*place*/, size_t /*count*/) {}
    virtual void trained(const Candidate& /*candidate*/, const Accuracy& /*accuracy*/) {}
};

/// Times and scores the candidates that the folder has no results for, trains the most promising if there is data, and
/// writes the table, the report and the winner. A candidate that fails is a `fault` for the listener, and the rest go
/// on.
Standings sweep(const SweepOptions& options, SweepListener& listener);

}  // namespace dusknet
