#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataset/import/collection.h"

namespace dusknet {

/// For each photo, the clip that its path says it is a frame of, or an empty name.
std::vector<std::string> find_clips(std::span<const Photo> photos);

}  // namespace dusknet
