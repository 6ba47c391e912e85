#pragma once

#include <optional>

#include "core/quant_params.h"
#include "export/builder.h"
#include "graph/fold.h"

namespace dusknet {

// ONNX's QDQ form: ordinary operators, between which QuantizeLinear and DequantizeLinear say what is held in integers.

/// `x` through bytes on `qparams` and back, or `x` itself if there is none.
Symbol rounded(const Symbol& x, std::optional<QuantParams> qparams);

/// Whole weights as bytes, with a scale for each filter.
Symbol byte_weights(OnnxBuilder& builder, const FoldedWeights& weights, const Integers& dimensions);

/// Their bias in 32 bits, in the steps of the sums that they make of an input on `qparams`.
Symbol integer_bias(OnnxBuilder& builder, const FoldedWeights& weights, QuantParams qparams);

}  // namespace dusknet
