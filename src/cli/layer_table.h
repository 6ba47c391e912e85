#pragma once

#include <span>
#include <string>

#include "runtime/profile.h"

namespace dusknet::cli {

enum class Detail {
    times,  // index, kind, output shape, ms and share
    rates   // also the kernel, GFLOP/s and bytes moved
};

/// A line for each row, and their total.
std::string layer_table(std::span<const LayerRow> rows, Detail detail);

}  // namespace dusknet::cli
