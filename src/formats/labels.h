#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace dusknet {

/// One labelled object. The centre and size are fractions of the image.
struct Label {
    int class_id = 0;
    float x = 0;
    float y = 0;
    float width = 0;
    float height = 0;

    bool operator==(const Label&) const = default;
};

/// One coordinate of a label. Throws if it is no number, or seems to be in pixels.
double parse_fraction(std::string_view word, const Location& where);

/// Where labels may be for the images in `folder`: that folder, and then the matching places under `labels` folders.
std::vector<std::filesystem::path> label_folders(const std::filesystem::path& folder);

/// The files in `folders` that are named as the labels of `image` are.
std::vector<std::filesystem::path> label_files_in(std::span<const std::filesystem::path> folders,
                                                  const std::filesystem::path& image);

/// The first label file of an image in its `label_folders`, if it has one.
std::optional<std::filesystem::path> find_label_file(const std::filesystem::path& image);

using LabelLineReader = std::function<void(const std::vector<std::string_view>& words, const Location& where)>;

/// Gives `read` each line of a label file that has any words, and adds what it throws to `problems`. Gives up on a
/// file with very many.
void read_label_lines(const std::filesystem::path& file, std::vector<Diagnostic>& problems,
                      const LabelLineReader& read);

/// The good lines of a label file, with one entry in `problems` for each bad one. Class ids must be below `classes`.
std::vector<Label> read_labels(const std::filesystem::path& file, int classes, std::vector<Diagnostic>& problems);

/// The same, but throws at the first bad line.
std::vector<Label> read_labels(const std::filesystem::path& file, int classes);

}  // namespace dusknet
