#pragma once

#include <span>
#include <vector>

#include "api/dusknet/sweep.h"
#include "lab/sweep/training_task.h"

namespace dusknet {

/// Each model at each point of the grid, adapted to the task if there is one. A network that fits only one size keeps
/// it. A candidate that cannot be made has a `failure`, and does not stop the others. `models` are files, not names.
std::vector<Candidate> make_candidates(std::span<const ModelSource> models, const CandidateGrid& grid,
                                       const TrainingTask* task);

}  // namespace dusknet
