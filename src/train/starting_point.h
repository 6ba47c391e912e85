#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "api/dusknet/train.h"
#include "graph/graph.h"
#include "graph/parameter_store.h"
#include "runtime/model.h"
#include "train/checkpoints.h"
#include "train/settings.h"

namespace dusknet {

struct Pretrained {
    int64_t seen = 0;
    std::string omission;  // what was not loaded, and why; empty if all was
};

/// Loads the arrays of `weights` that fit the graph, and leaves the others alone. The file may hold the whole network,
/// its first layers, or the same network for another number of classes; any other is refused. Of another number of
/// classes, those keep their filters that the file is known to have among `names`. `cfg` is for messages.
Pretrained load_pretrained(const std::filesystem::path& weights, const Graph& graph, const std::filesystem::path& cfg,
                           ParameterStore& store, std::span<const std::string> names = {});

/// `options` with a cfg, weights and a .data file in place of any name or project. Throws for an ONNX file.
TrainOptions with_files_found(TrainOptions options, Listener& listener);

struct StartingPoint {
    RunState run;                  // its terms have no `steps` yet if those are to be fitted to `minutes`
    std::vector<float> optimizer;  // the optimiser's saved state; empty unless the run resumes
    RunSource source;
};

/// Initialises the store and loads any weights into it, and decides whether the run resumes or starts at step 1. A run
/// that has no steps left starts again.
StartingPoint find_starting_point(const TrainOptions& options, const Model& model, const TrainingSettings& settings,
                                  ParameterStore& store, TrainingListener& listener);

}  // namespace dusknet
