#pragma once

#include <vector>

#include "graph/differentiate.h"

namespace dusknet {

/// Takes the loss's gradient at each output of `forward` back through the values that are `trained`.
TrainingGraph append_backward_pass(Graph forward, const std::vector<bool>& trained);

}  // namespace dusknet
