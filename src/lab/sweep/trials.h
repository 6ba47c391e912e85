#pragma once

#include "api/dusknet/train.h"
#include "graph/parameter_store.h"
#include "lab/sweep/folder.h"
#include "lab/sweep/training_task.h"

// The work that a sweep does on one candidate.

namespace dusknet {

/// The weights from which training with seed 0 starts. They find no objects, so NMS has as little to do as usual.
std::unique_ptr<ParameterStore> untrained_parameters(const Graph& graph);

/// Whether the folder lacks the candidate's score, or a latency from enough runs on a quiet machine.
bool needs_measuring(const ResultStore& store, const Candidate& candidate);

/// Makes and saves whichever is missing. A failure is saved, and then thrown.
void measure_candidate(const ResultStore& store, const Candidate& candidate, const PlanOptions& engine,
                       Listener& listener);

/// Trains a candidate, or goes on from its last checkpoint, and saves its accuracy unless the listener stops it. A
/// failure is saved, and then thrown.
void train_candidate(const ResultStore& store, const Candidate& candidate, const TrainingTask& task,
                     const PlanOptions& engine, TrainingListener& listener);

}  // namespace dusknet
