#pragma once

#include <span>
#include <string>

#include "api/dusknet/train.h"

namespace dusknet {

/// A row of column names, and one row for each record.
std::string history_csv(std::span<const TrainingStep> history);

/// An SVG picture of the loss, on a logarithmic scale, and of mAP, over a run of `steps`. `history` is not empty.
std::string history_chart(std::span<const TrainingStep> history, int steps);

}  // namespace dusknet
