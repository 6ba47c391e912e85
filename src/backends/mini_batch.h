#pragma once

#include <cstdint>
#include <functional>

#include "core/tensor.h"

namespace dusknet {

/// The two ends of a training pass. Both functions are called from the thread pool's threads, for several images at
/// once.
struct MiniBatch {
    uint64_t seed = 0;  // of dropout

    /// Fills an image's input, which is NHWC and dense.
    std::function<void(int image, View input)> load;

    /// Given an image's value of the graph's output number `output`, writes the loss's gradient at it into `delta`,
    /// which starts as zeros. Its sign and scale carry over to the parameters' gradients.
    std::function<void(int output, int image, ConstView value, View delta)> loss_gradient;
};

}  // namespace dusknet
