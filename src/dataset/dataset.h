#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "core/error.h"
#include "formats/labels.h"

namespace dusknet {

struct LabelledImage {
    std::filesystem::path image;
    std::vector<Label> labels;
};

struct Dataset {
    std::vector<LabelledImage> images;  // in the order of the list
    std::vector<Diagnostic> warnings;

    std::vector<int64_t> labels_per_class(int classes) const;
};

/// The images of a list with their labels; no image is opened. One without a label file is taken to show nothing, with
/// a warning. Throws at the first bad label, or if no image has a label file.
Dataset read_dataset(const std::filesystem::path& list, int classes);

struct DatasetCheck {
    Dataset dataset;  // with the labels that are good
    std::vector<Diagnostic> errors;
};

/// Decodes every image and reads every label, and reports all that is wrong, in the order of the list.
DatasetCheck check_dataset(const std::filesystem::path& list, int classes, int threads);

}  // namespace dusknet
