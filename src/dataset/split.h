#pragma once

#include <cstdint>
#include <string>

#include "dataset/import/collection.h"

namespace dusknet {

/// Puts about a fifth of each class's photos in valid, and the rest in train. Near-duplicates and the frames of a clip
/// stay together, unless there is nothing else to set aside. Each class that is seen in two scenes is on both sides
/// where that takes no other class out of train. A photo that keeps its side stays there, and its near-duplicates join
/// it. Returns what it did, in a few words.
std::string make_split(Collection& collection, uint64_t seed);

/// The same for the backgrounds alone, where the other photos have their sides.
void split_backgrounds(Collection& collection, uint64_t seed);

}  // namespace dusknet
