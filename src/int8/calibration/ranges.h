#pragma once

#include <vector>

#include "int8/calibration/equalization.h"
#include "int8/calibration/observer.h"

namespace dusknet {

// Values that are joined by ops that only move them, such as the sources of a route, share one grid.

/// For each value, all that was seen of those that share its grid, after the channel scales.
std::vector<Interval> shared_spans(const Graph& graph, const std::vector<Observation>& observations,
                                   const ScaleExponents& exponents);

/// For each value, the scale and zero point that balance the errors of rounding and of clipping. Takes another pass
/// over the images.
std::vector<QuantParams> choose_ranges(const Graph& graph, Observer& observer,
                                       const std::vector<Observation>& observations, const ScaleExponents& exponents);

/// The scale and zero point whose 256 values cover `span`.
QuantParams choose_qparams(Interval span);

}  // namespace dusknet
