#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataset/import/collection.h"
#include "image/image.h"

namespace dusknet {

/// Whether each of a grey image's 8×8 lowest frequencies is above their median. Pictures that look alike differ in
/// few bits.
uint64_t perceptual_hash(const Image& grey);

/// Whether two hashes are those of near-duplicates.
bool look_alike(uint64_t a, uint64_t b);

/// The photos' indices, in groups that show one scene: those with close hashes, neighbours with fairly close ones,
/// Roboflow's augmented copies of one photo, and the frames of each of `clips`, which is what `find_clips` gives.
std::vector<std::vector<size_t>> group_duplicates(std::span<const Photo> photos, std::span<const std::string> clips);

}  // namespace dusknet
