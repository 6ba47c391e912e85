#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "api/dusknet/project.h"
#include "dataset/import/collection.h"

namespace dusknet {

struct ImportOptions {
    std::vector<ClassChoice> classes;  // all, if there are none
    uint64_t seed = 0;
    int threads = 1;
};

struct Import {
    Collection collection;  // each photo is in train or in valid, unless there are errors
    std::string labels;     // what was read, in a few words
    std::string split;      // how it came about
};

/// Reads a folder as a labelling tool exported it, and changes nothing in it.
Import import_folder(const std::filesystem::path& root, const ImportOptions& options);

}  // namespace dusknet
