#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "api/dusknet/train.h"
#include "dataset/import/collection.h"
#include "evaluate/evaluation.h"
#include "train/project/recipe.h"

namespace dusknet {

/// How long each candidate trains: for `steps` if they are given, else for `minutes`.
struct TrainingBudget {
    float minutes = 5;
    std::optional<int> steps;
    int seed = 0;
};

/// What a sweep's folder remembers of its task. It has no paths, so it holds on a device that lacks the data.
struct TaskSummary {
    std::string data_fingerprint;  // of the class names, the images and the labels
    int train_images = 0;
    int valid_images = 0;
    TrainingBudget budget;

    /// "236 images, 5 minutes each, seed 0"
    std::string text() const;
};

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
