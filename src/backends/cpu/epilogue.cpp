#include "backends/cpu/epilogue.h"

namespace dusknet::cpu {

Epilogue::Epilogue(const Fused& fused, const Microkernels& kernels)
    : fused_(fused),
      kernels_(&kernels),
      rectifier_(as_rectifier(fused.activation)),
      last_rectifier_(rectifier_ ? as_rectifier(fused.residual_activation) : std::nullopt) {}

Destination Epilogue::destination(const Call& call, ptrdiff_t pixel, Range channels) const {
    const Pixels<float> output = pixels_of(call.output, pixel, channels.begin);
    Pixels<const float> residual{};
    if (fused_.adds_residual && rectifier_) residual = pixels_of(call.inputs[1], pixel, channels.begin);
    return {output.data,
            output.stride,
            channels.size(),
            rectifier_.value_or(Rectifier{}),
            residual.data,
            residual.stride,
            last_rectifier_.value_or(Rectifier{})};
}

void Epilogue::second_pass(const Call& call, Range pixels, Range channels) const {
    const Pixels<float> output = pixels_of(call.output, pixels.begin, channels.begin);
    const PixelwiseJob in_place{{output.data, output.stride}, output, pixels.size(), channels.size()};
    if (!rectifier_) kernels_->activate(in_place, fused_.activation);
    if (!rectifier_ && fused_.adds_residual) {
        PixelwiseJob sum = in_place;
        sum.other = pixels_of(call.inputs[1], pixels.begin, channels.begin);
        kernels_->add(sum);
    }
    if (fused_.residual_activation != Activation::linear) kernels_->activate(in_place, fused_.residual_activation);
}

}  // namespace dusknet::cpu
