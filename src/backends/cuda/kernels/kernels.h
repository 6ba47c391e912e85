#pragma once

#include <variant>

#include "backends/cuda/kernels/attention.h"
#include "backends/cuda/kernels/boxes.h"
#include "backends/cuda/kernels/convolution.h"
#include "backends/cuda/kernels/elements.h"
#include "backends/cuda/kernels/resize.h"

namespace dusknet::cuda {

/// A kernel is plain data with `threads()` and `operator()(thread)`. Its threads never wait for each other and may run
/// in any order, so a loop on the host does the same as a GPU.
using DeviceKernel =
    std::variant<Fill<Mapped>, Fill<Rounded>, Fill<ScaledByChannel>, Fill<Sum>, Fill<Product>, Fill<Upsampled>,
                 Fill<Sloped>, Fill<Resampled>, Fill<AttentionLogits>, Fill<AttendedValues>, NormalisePixels,
                 Fill<Pooled>, Fill<Gathered>, Fill<Unfolded>, Fill<Finished<DirectSums>>, Fill<Finished<StoredSums>>,
                 Fill<Resized>, Normalise<Softmax>, Normalise<NormalizeChannels>, DecodeBoxes>;

}  // namespace dusknet::cuda
