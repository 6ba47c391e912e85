#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "api/dusknet/profile.h"
#include "runtime/model.h"

namespace dusknet {

/// As `NetworkProfile::footprints` describes them.
std::vector<Footprint> footprints(const Model& model, Size size, std::optional<int64_t> budget);

}  // namespace dusknet
