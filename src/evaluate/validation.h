#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dataset/import/held_out.h"
#include "evaluate/evaluation.h"

namespace dusknet {

/// What DATA has to measure a model on, with its classes matched to the model's.
struct Validation {
    GroundTruth truth;
    std::vector<std::string> names;  // of the labels' classes
    Location where;
    std::vector<std::string> train = {};  // the other images of a labelled folder
};

/// What a `Network` takes as its data: nothing for a labelled folder or a data.yaml.
std::filesystem::path unless_labelled_folder(const std::filesystem::path& data);

/// The images of the data file's `valid` list. `listener` hears its warnings.
Dataset validation_set(const Network& network, int classes, Listener& listener);

/// The same for a labelled folder.
HeldOutSet held_out_set(const Network& network, const std::filesystem::path& data, Listener& listener);

/// Reads `data` if it is a labelled folder, and otherwise the network's data file. It settles the network's class
/// names, so call it before running. Throws if the labels' classes cannot be matched with the model's.
Validation read_validation(Network& network, const std::filesystem::path& data, Listener& listener);

}  // namespace dusknet
