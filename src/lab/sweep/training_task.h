#pragma once

#include <filesystem>

#include "api/dusknet/sweep.h"
#include "api/dusknet/train.h"
#include "dataset/import/collection.h"
#include "evaluate/evaluation.h"
#include "train/project/recipe.h"

namespace dusknet {

/// The data, the recipe and the budget with which every candidate is trained.
struct TrainingTask {
    std::filesystem::path data;
    Collection collection;  // the training images
    Recipe recipe;
    GroundTruth truth;
    TaskSummary summary;
};

/// Reads every image and label. Throws if one is at fault, or if there is no `valid` list to judge by.
TrainingTask read_training_task(const std::filesystem::path& data, const TrainingBudget& budget, int threads,
                                TrainingListener& listener);

}  // namespace dusknet
