#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dataset/dataset.h"

namespace dusknet {

/// A labelled folder as it serves to measure a model, with no project made of it.
struct HeldOutSet {
    Dataset valid;                   // the folder's valid images, else its test images, else all of them
    std::vector<std::string> train;  // the images that are left for calibration, if it has a split
    std::vector<std::string> names;
    bool has_names = false;  // or they were made up from the classes' numbers
    std::string summary;     // which images and labels these are, in a few words
};

/// `data` is a folder in any layout that `import_folder` reads, or a data.yaml. Throws at the first bad label.
HeldOutSet read_held_out_set(const std::filesystem::path& data, int threads);

/// Every image of such a folder, whether or not it has labels.
std::vector<std::string> images_of_folder(const std::filesystem::path& data);

}  // namespace dusknet
