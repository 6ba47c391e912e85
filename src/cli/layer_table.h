#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/profile.h"

namespace dusknet::cli {

/// A line for each row, and their total: index, kind, output shape, ms and share. Given the machine's limits, also
/// GFLOP/s, the bytes moved, how close the row comes to a limit, and the kernel.
std::string layer_table(std::span<const LayerRow> rows, const std::optional<MachineLimits>& limits = std::nullopt);

}  // namespace dusknet::cli
