#pragma once

#include <cstdint>
#include <vector>

#include "dataset/import/photo_records.h"

namespace dusknet {

struct KeptSides {
    int64_t photos = 0;               // that were known again
    std::vector<PhotoRecord> absent;  // those that were not, which may yet come back
};

/// Puts each photo that an earlier project had on the side that it had there, and has it keep that side. A photo is
/// known by its bytes, else by its name and looks together, else by its looks, else by its name.
KeptSides keep_earlier_sides(Collection& collection, std::vector<PhotoRecord> earlier, bool has_own_split);

}  // namespace dusknet
