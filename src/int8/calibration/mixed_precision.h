#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "int8/calibration/calibration.h"

namespace dusknet {

using LayerPrecisions = std::vector<LayerPrecision>;

/// The drift of the network with these precisions, over at most so many images.
using DriftOf = std::function<double(const LayerPrecisions& precisions, size_t images)>;

/// Moves the layers that cause the most drift for their cost to floats, until the drift is within `tolerance`.
LayerPrecisions cheapest_precisions(const Graph& graph, double tolerance, const DriftOf& drift);

}  // namespace dusknet
