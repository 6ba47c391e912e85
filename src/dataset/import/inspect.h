#pragma once

#include <span>

#include "dataset/import/collection.h"

namespace dusknet {

/// Decodes each photo, for its size and its hash, and makes its outlines fractions of the upright image, inside it.
/// Photos that cannot be decoded, repeated outlines and those with no area are left out, with a warning.
void inspect(Collection& collection, int threads);

/// Gives each photo its identity: the length and the checksum of its file, which outlast a change of name.
void identify(std::span<Photo> photos, int threads);

}  // namespace dusknet
