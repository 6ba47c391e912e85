#include "backends/cpu/convolution/epilogue.h"

namespace dusknet::cpu {

Epilogue::Epilogue(const ConvolutionSite& site, const VectorUnit& unit, size_t weights_size)
    : op_(site.op),
      input_channels_(site.input.shape.channels),
      table_offset_(round_up<size_t>(weights_size, cache_line_floats)),
      kernels_(unit.floats),
      activation_(as_fused(op_.post_ops.activation)),
      last_activation_(activation_ ? as_fused(op_.post_ops.residual_activation) : std::nullopt) {
    if (site.is_integer()) requantizer_.emplace(op_.post_ops, op_.int8, op_.filters, unit);
}

void Epilogue::pack_table(const Parameters& parameters, Word* weights, int zero_input,
                          std::span<const float> weight_sums) const {
    if (!requantizer_) return;
    const FoldedWeights folded(op_, input_channels_, parameters);
    const double input_scale = op_.int8.input.value_or(QuantParams{}).scale;
    for (int filter = 0; filter < op_.filters; ++filter) {
        const double sum_at_zero = zero_input == 0 ? 0 : double{weight_sums[filter]} * zero_input;
        const double scale = input_scale * folded.factors()[filter];
        requantizer_->set(reinterpret_cast<float*>(weights + table_offset_), filter, scale,
                          folded.bias()[filter] - scale * sum_at_zero);
    }
}

Destination Epilogue::destination(const Call& call, ptrdiff_t pixel, Range channels) const {
    if (requantizer_) return requantizer_->destination(call, call.weights_as<float>() + table_offset_, pixel, channels);
    const bool adds_residual = op_.post_ops.adds_residual && activation_;
    return {pixels_of(call.output, pixel, channels.begin), channels.size(), activation_.value_or(FusedActivation{}),
            adds_residual ? pixels_of(call.inputs[1], pixel, channels.begin) : Pixels<std::byte>{},
            last_activation_.value_or(FusedActivation{})};
}

void Epilogue::second_pass(const Call& call, Range pixels, Range channels) const {
    const Pixels<float> output = pixels_of(call.output.floats(), pixels.begin, channels.begin);
    const PixelwiseJob in_place{{output.data, output.stride}, output, pixels.size(), channels.size()};
    if (!activation_) kernels_->activate(in_place, op_.post_ops.activation);
    if (!activation_ && op_.post_ops.adds_residual) {
        PixelwiseJob sum = in_place;
        sum.other = pixels_of(call.input(1), pixels.begin, channels.begin);
        kernels_->add(sum);
    }
    if (op_.post_ops.residual_activation != Activation::linear)
        kernels_->activate(in_place, op_.post_ops.residual_activation);
}

}  // namespace dusknet::cpu
