#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "api/dusknet/project.h"
#include "dataset/import/collection.h"
#include "dataset/import/manifest.h"
#include "dataset/import/photo_records.h"

namespace dusknet {

struct ImportOptions {
    std::vector<ClassChoice> classes;  // all, if there are none
    uint64_t seed = 0;
    int threads = 1;
    std::filesystem::path backgrounds = {};     // a folder; without one, those of the earlier project
    std::optional<ProjectFolder> earlier = {};  // a project with data, whose photos keep their sides
};

struct Import {
    Collection collection;                 // each photo is in train or in valid, unless there are errors
    std::string labels;                    // what was read, in a few words
    std::string split;                     // how it came about
    std::vector<std::string> split_files;  // the manifests and lists that gave the photos their subsets
    std::vector<PhotoRecord> absent = {};  // the photos of the earlier project that are no longer there
};

/// The first step of `import_folder`: the labels and the subsets as the folder has them, with no image opened.
/// `yaml` takes the place of the folder's own. With a `part`, which starts with `root`, only the photos in that folder
/// are kept.
Import read_labelled_folder(const std::filesystem::path& root, const std::optional<Manifest>& yaml = {},
                            const std::optional<std::filesystem::path>& part = {});

/// Reads a folder as a labelling tool exported it, and changes nothing in it.
Import import_folder(const std::filesystem::path& root, const ImportOptions& options);

}  // namespace dusknet
