#pragma once

#include "core/tensor.h"
#include "darknet/c_api/interface.h"
#include "image/resize.h"

namespace dusknet::darknet {

/// Throws if there is no image, as after a failed load.
View view_of(FloatImage picture);

/// Rounds floats from 0 to 1 to levels.
Image bytes_of(ConstView source);

/// What `Resizer` does in Darknet's way, for an image of floats. Both views are planar.
void resize_floats(ConstView source, Fit fit, View target, ThreadPool& thread_pool);

}  // namespace dusknet::darknet
