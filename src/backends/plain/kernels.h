#pragma once

#include <algorithm>

#include "backends/kernel.h"
#include "graph/fold.h"
#include "graph/ops.h"

namespace dusknet {

/// Makes the weights of `kernel` what `fold` gives for the op: a factor for each channel, and then an offset for each.
template <class Kind>
Kernel with_channel_table(Kernel kernel, const Kind& op, int channels) {
    kernel.weights_size = size_t{2} * channels;
    kernel.pack = [=](const Parameters& parameters, void* packed, ThreadPool& /*thread_pool*/) {
        const auto [factors, offsets] = fold(op, channels, parameters);
        std::copy(offsets.begin(), offsets.end(),
                  std::copy(factors.begin(), factors.end(), static_cast<float*>(packed)));
    };
    return kernel;
}

/// Any unfused op but a convolution, on floats, in scalar loops that work in either layout. These are the oracle for
/// the vector kernels, and serve as they are for the ops that are too rare to have one.
Kernel plain_kernel(const Op& op, const Operands& operands);

/// Writes the matrix [channel][tap y][tap x][pixel] of what `window` sees at a run of output pixels.
void im2col(ConstView input, const Window& window, Range pixels, float* matrix);

}  // namespace dusknet
