#pragma once

#include <cstdint>
#include <vector>

#include "int8/calibration/observer.h"

namespace dusknet {

/// By value and channel, as `channel_scale` takes them.
using ScaleExponents = std::vector<std::vector<int8_t>>;

/// Cross-layer equalization. All channels of a tensor share one scale and zero point, which leave a faint channel few
/// steps. So the convolution that writes it scales it up, and those that read it scale it down, wherever the ops
/// between them let a factor pass.
ScaleExponents equalize_channels(const Graph& graph, const Parameters& parameters,
                                 const std::vector<Observation>& observations);

}  // namespace dusknet
