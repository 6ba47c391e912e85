#pragma once

#include "dataset/import/collection.h"

namespace dusknet {

/// The largest tiles in which most boxes are still easily made out, for a network whose input has this side.
int tile_side_for(const Collection& collection, int input_side);

/// What to train on in place of the training photos: the tiles that detection would cut, less most of the empty ones.
/// A photo also stays whole if it fits in one tile, or has an object that none holds. The tiles of a photo follow each
/// other.
Collection cut_into_tiles(const Collection& collection, int side);

}  // namespace dusknet
