#pragma once

#include <filesystem>

#include "formats/files/staged_folder.h"
#include "train/project/base_network.h"

namespace dusknet {

/// The files of a project that `write_start_weights` makes.
StagedFolder::Entries start_entries(const BaseNetwork& base);

/// Gives the project in `folder`, whose other files are there, the base's weights and the names of their classes.
/// `train` fits them to the project's classes.
void write_start_weights(const BaseNetwork& base, const std::filesystem::path& folder, int threads);

}  // namespace dusknet
