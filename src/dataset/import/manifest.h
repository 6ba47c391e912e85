#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dataset/import/collection.h"
#include "dataset/import/folder.h"

namespace dusknet {

constexpr int most_unnamed_classes = 10'000;

/// A file that describes a set: a plain list of its classes, or a data.yaml, which says more.
struct Manifest {
    std::filesystem::path file;
    std::vector<std::string> names;
    size_t classes = 0;                                   // known even without names, from `nc`; 0 if not
    std::string place;                                    // of its folder
    std::string base;                                     // `path`, from which the subsets count
    std::vector<std::pair<Subset, std::string>> subsets;  // the folders or lists of each, as written
    std::optional<size_t> keypoint_columns;               // after each box; 0 if long lines are said to be polygons
};

bool is_list_of_names(const std::filesystem::path& file);

/// A plain list or a YAML file. Nothing for YAML about something else.
std::optional<Manifest> read_manifest(const std::filesystem::path& file);

/// At most one for each folder: data.yaml, or else any of them. Throws if there is no data.yaml and they disagree.
std::vector<Manifest> read_yaml_manifests(const Folder& folder, Remarks& warnings);

std::vector<Manifest> read_lists_of_names(const Folder& folder);

/// What the nearest of `yamls` and the nearest of `lists` say of a label file's classes. Several exports may lie side
/// by side, each with its own numbering. Throws if they disagree.
Manifest manifest_for(const std::filesystem::path& label_file, const Folder& folder, const std::vector<Manifest>& yamls,
                      const std::vector<Manifest>& lists, Remarks& warnings);

}  // namespace dusknet
