#pragma once

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "graph/ops.h"

namespace dusknet {

/// im2col: writes the matrix [channel][tap y][tap x][pixel] of what `window` sees at a run of output pixels.
void unfold(ConstView input, const Window& window, Range pixels, float* matrix);

}  // namespace dusknet
