#pragma once

#include <span>

#include "core/random.h"
#include "core/tensor.h"
#include "formats/labels.h"

namespace dusknet {

/// Pastes up to `count` recoloured ovals of the background elsewhere on the background. If the labelled objects are all
/// that stands out in a set, a network learns to find whatever stands out; these stand out and are no objects.
/// `sample` is NHWC, from 0 to 1.
void paste_decoys(View sample, std::span<const Label> labels, int count, Random& random);

}  // namespace dusknet
