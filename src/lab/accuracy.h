#pragma once

#include "api/dusknet/sweep.h"
#include "evaluate/evaluation.h"
#include "runtime/model.h"

namespace dusknet {

/// The mAP is as `detector map` measures it.
Accuracy measure_accuracy(const Model& model, const GroundTruth& truth, const PlanOptions& engine);

}  // namespace dusknet
