#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shape.h"
#include "formats/labels.h"

namespace dusknet {

/// Beside a.txt, these files hold boxes in the same format that count neither for nor against a detector.
constexpr const char* difficult_extension = ".difficult";  // objects that PASCAL VOC marks so
constexpr const char* crowd_extension = ".crowd";          // COCO's regions of many objects

/// The boxes of an image whose labels are not in Darknet's files.
struct HeldLabels {
    std::vector<Label> objects;
    std::vector<Label> difficult;
    std::vector<Label> crowds;
};

/// The images of a list. Their labels are read on demand, so that a large set takes little memory.
struct Dataset {
    std::vector<std::string> images;  // in the order of the list
    std::vector<int64_t> labels_per_class;
    std::vector<Diagnostic> warnings;
    std::vector<HeldLabels> held;  // for each image, in place of its files; usually none

    /// Each once, even if its line is repeated. None for an image without a label file.
    std::vector<Label> labels(size_t image) const;

    /// Every line of the image's label file or, given an extension, of the file that has it instead.
    std::vector<Label> boxes_in(size_t image, std::string_view extension = {}) const;
};

/// Checks the labels, and opens no image. One without a label file is taken to show nothing, with a warning. Throws at
/// the first bad label, at labels that have rivals or would go unread, or if no image has a label file.
Dataset read_dataset(const std::filesystem::path& list, int classes);

/// What decoding an image has shown.
struct ImageFacts {
    Size size;               // upright
    bool is_turned = false;  // or mirrored, by its EXIF data
};

struct DatasetCheck {
    Dataset dataset;  // it counts the labels that are good
    std::vector<Diagnostic> errors;
    std::vector<std::optional<ImageFacts>> facts;  // for each image; nothing for one that cannot be read
};

/// Reads every label and then decodes every image, and reports all that is wrong, in the order of the list.
/// `before_file` is called on any of the threads, and what it throws ends the check.
DatasetCheck check_dataset(
    const std::filesystem::path& list, int classes, int threads, const std::function<void()>& before_file = [] {});

}  // namespace dusknet
