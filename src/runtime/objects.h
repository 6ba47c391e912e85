#pragma once

#include <span>
#include <string>
#include <vector>

#include "detect/detection.h"

// The objects of an image, as they are reported: a detector's boxes, or a classifier's best classes.

namespace dusknet {

struct Prediction;

/// The `box_id` of a classifier's class, whose box is the whole image.
constexpr int no_box = -1;

/// Best first.
std::vector<Detection> objects_of(const Prediction& prediction);

/// The classes whose names start with "dont_show", which Darknet never reports.
std::vector<int> hidden_classes(std::span<const std::string> names);

}  // namespace dusknet
