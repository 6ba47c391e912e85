#pragma once

#include <span>

#include "api/dusknet/evaluate.h"
#include "detect/detection.h"

namespace dusknet {

/// Adds one image to `report`: how many of its labels have a proposal on them, whatever its class.
void count_proposals(std::span<const Detection> proposals, std::span<const Truth> truths, RecallReport& report);

}  // namespace dusknet
