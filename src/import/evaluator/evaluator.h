#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "import/onnx/file.h"

// Runs ONNX nodes plainly, on arrays of any rank. It folds constants, and finishes the outputs of a raw network.

namespace dusknet::importer {

/// One for each input of a node; nothing for an optional one that is left out.
using Arguments = std::span<const std::optional<Array>>;

bool can_evaluate(std::string_view op);

/// One array for each output of the node. Throws an Error, whose problem continues a sentence that starts with the
/// node, if the arguments do not suit it or a result would pass the limit on an array.
std::vector<Array> evaluate(const OnnxNode& node, Arguments arguments);

}  // namespace dusknet::importer
