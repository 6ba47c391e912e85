#pragma once

#include <filesystem>
#include <string_view>

#include "formats/files/staged_folder.h"
#include "scene.h"

namespace dusknet::scenes {

/// A data set on its way to disk: images/, labels/, names.txt, train.txt and valid.txt.
class Folder {
public:
    /// Throws if `path` has any of them, so that nothing is overwritten and no two sets are mixed.
    explicit Folder(std::filesystem::path path);

    /// Safe from several threads at once.
    void add(int number, const Scene& scene) const;

    /// Writes the names and the lists. Every tenth scene is for validation.
    void finish(int count, std::string_view names);

private:
    StagedFolder folder_;
};

}  // namespace dusknet::scenes
