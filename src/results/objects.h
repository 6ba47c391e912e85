#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dusknet.h"
#include "runtime/objects.h"

namespace dusknet {

/// One for each class.
using Names = std::span<const std::string>;

/// The best class of each box, in the order of their left edges.
std::vector<Detection> best_of_each_box(const api::Result& result);

}  // namespace dusknet
