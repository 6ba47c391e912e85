#pragma once

#include "import/onnx/array.h"

// The functions of e to a power, which take most of the arithmetic after a detector's layers.

namespace dusknet::importer {

Array exponential(const Array& array);
Array sigmoid(const Array& array);

/// Along the second of three axes.
Array softmax_of_columns(const Array& array);

}  // namespace dusknet::importer
