#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/dusknet/train.h"
#include "dataset/augmentation.h"
#include "evaluate/evaluation.h"
#include "formats/data.h"
#include "runtime/model.h"

namespace dusknet {

/// What class ids must stay below when neither a cfg nor a data file says.
constexpr int max_unstated_classes = 100'000;

struct TrainingData {
    Dataset train;
    std::optional<GroundTruth> valid;  // if mAP is to be measured
};

/// Throws if `data` states another number of classes than the network has.
void require_class_count(const DataFile& data, int classes);

/// A warning for each key of the cfg that is given two values. Loading the model has warned only of those that matter
/// to detection, and they are left out.
std::vector<Diagnostic> repeated_training_keys(const Model& model);

/// Turns `flip` off if `data` names a class that a mirror may change and the cfg does not ask for it. Either way such a
/// class gets a warning.
std::optional<Diagnostic> spare_mirrored_classes(Augmentation& augmentation, const DataFile& data, const Model& model);

/// Throws the one fault. Of several, it tells the listener the first few and then throws `summary`.
void throw_faults(std::span<const Diagnostic> faults, const Diagnostic& summary, Listener& listener);

/// Reads every label and decodes every image of the list that `key` names. Throws if any is at fault, or if there is no
/// label at all.
DatasetCheck read_sound_list(const DataFile& data, const std::string& key, int classes, int threads,
                             TrainingListener& listener);

/// Reads every label and decodes every image that the run will use, and throws if any is at fault.
TrainingData read_training_data(const DataFile& data, const Model& model, bool measures_map, int threads,
                                TrainingListener& listener);

}  // namespace dusknet
