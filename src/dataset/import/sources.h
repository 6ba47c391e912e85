#pragma once

#include <string>
#include <vector>

#include "dataset/import/collection.h"
#include "dataset/import/folder.h"
#include "dataset/import/manifest.h"

namespace dusknet {

/// The folder's labels, in the format that labels the most images, with a photo for each image. One that seems to have
/// labels which were not read has `lost_labels`. Throws if there are none, or if two formats label the same images and
/// disagree.
Collection read_any_format(const Folder& folder, const std::vector<Manifest>& yamls);

/// The format of a collection, and the files that it was read from, in a few words.
std::string describe_sources(const Collection& collection, const Folder& folder);

}  // namespace dusknet
