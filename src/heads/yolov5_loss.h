#pragma once

#include "heads/yolo.h"

namespace dusknet::heads {

/// The loss of a [yolo] head with `loss=yolov5`. A label trains every anchor within a factor of 4 of its size, in its
/// own cell and the two nearest. Boxes learn by CIoU, and objectness learns that overlap.
double yolov5_loss(const YoloHead& kind, const Head& head, const LossInput& input, View delta);

}  // namespace dusknet::heads
