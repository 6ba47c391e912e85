#pragma once

#include <span>
#include <string>

#include "image/image.h"
#include "runtime/detector.h"

namespace dusknet {

/// `image` with each box and its caption, or a classifier's best class, drawn on it. A class without a name gets its
/// number.
Image draw_prediction(Image image, const Prediction& prediction, std::span<const std::string> names);

}  // namespace dusknet
