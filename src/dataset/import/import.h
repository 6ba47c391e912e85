#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "dataset/import/collection.h"

namespace dusknet {

/// A class to keep, by its name or else its number, and what to call it. Classes given one name become one.
struct ClassChoice {
    std::string source;
    std::string name;
};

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
