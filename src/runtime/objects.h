#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dusknet/detector.h"
#include "core/shape.h"
#include "detect/detection.h"

// The objects of an image, as they are reported: a detector's boxes, or a classifier's best classes.

namespace dusknet {

/// The `box_id` of a classifier's class, whose box is the whole image.
constexpr int no_box = -1;

/// Adds the edges, in pixels of the image.
std::vector<Object> objects_of(std::span<const Detection> detections, Size image);

/// The objects as NMS, mAP and Darknet's files take them.
std::vector<Detection> detections_of(const Result& result);

/// The classes whose names start with "dont_show", which Darknet never reports.
std::vector<int> hidden_classes(std::span<const std::string> names);

}  // namespace dusknet
