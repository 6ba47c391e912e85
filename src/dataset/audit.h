#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "dataset/dataset.h"
#include "image/placement.h"

// Finds what is not an error in a data set, but may keep a network from learning.

namespace dusknet {

/// How often something was found, and in which file first.
struct Occurrences {
    int64_t count = 0;
    std::string first;

    void add(const std::string& file) {
        if (count++ == 0) first = file;
    }
};

struct Audit {
    static constexpr int least_box_side = 4;  // in pixels of the input

    Occurrences unlabelled;  // images without a label file
    Occurrences empty;       // label files without a box
    Occurrences turned;      // images that their EXIF data turns or mirrors
    Occurrences small_boxes;

    /// The images that have no error, by their index in the list, and among those the first that shows each class.
    std::vector<size_t> sound;
    std::vector<size_t> first_of_each_class;
};

/// Boxes are measured as they fall on an input of `size`.
Audit audit_dataset(const DatasetCheck& check, Size size, const Preprocessing& preprocessing);

/// The files with boxes that lie among the label files of `images`, but belong to none of them.
Occurrences find_orphan_labels(std::span<const std::string> images, int classes);

/// The images of `valid` that have the same bytes as one of `train`, under whatever name.
Occurrences find_shared_images(std::span<const std::string> train, std::span<const std::string> valid);

}  // namespace dusknet
