#pragma once

#include <span>
#include <vector>

#include "core/tensor.h"
#include "graph/ops.h"
#include "int8/file.h"

namespace dusknet {

using Int8Arrays = std::vector<std::shared_ptr<const Int8Array>>;

/// A convolution of the float network, and the scales of the channels that it reads and writes.
struct EqualizedConvolution {
    const Convolution& op;
    const Parameters& parameters;
    std::vector<float> input_scales;
    std::vector<float> output_scales;
};

/// Its weights and bias, with its batch norm and the channel scales folded in.
Int8Arrays float_filters(const EqualizedConvolution& convolution);

/// The same as bytes, a scale for each filter, and a bias that makes up for what the rounding does to the mean output.
/// `mean_input` is without channel scales.
Int8Arrays byte_filters(const EqualizedConvolution& convolution, const Tensor& mean_input, QuantParams input_qparams);

}  // namespace dusknet
