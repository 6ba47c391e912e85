#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "dataset/import/import.h"

namespace dusknet {

void write_lines(const std::filesystem::path& path, const std::vector<std::string>& lines);

/// Writes a project's images/, labels/, train.txt, valid.txt and its record of photos into `folder`. `training` has
/// what to list in train.txt: the import's own photos, or their tiles.
void write_photo_files(const Import& import, const Collection& training, const std::filesystem::path& folder,
                       int threads);

}  // namespace dusknet
