#pragma once

#include <bit>
#include <span>

#include "darknet/c_api/interface.h"
#include "detect/boxes.h"

namespace dusknet::darknet {

/// Each box whose objectness or any score exceeds `threshold`, in fractions of the network's input.
Candidates find_candidates(std::span<const HeadOutput> heads, float threshold, bool best_class_only);

inline Box box_of(const Candidate& candidate) { return std::bit_cast<Box>(candidate.bbox); }

}  // namespace dusknet::darknet
