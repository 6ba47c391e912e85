#include "backends/cpu/requantizer.h"

#include <algorithm>

#include "backends/cpu/pixels.h"
#include "backends/cpu/pixelwise.h"

namespace dusknet::cpu {
namespace {

Kernel from_planes(Affine affine, const Operands& operands, const Machine& machine) {
    const QuantParams qparams = operands.output.byte_qparams().value_or(QuantParams{});
    const float factor = affine.factor / qparams.scale;
    const float offset = affine.offset / qparams.scale + static_cast<float>(qparams.zero_point);
    const auto run = [=, kernels = machine.int8_units.front().int8](const Call& call, Range pixels, int) {
        const ConstView input = call.input(0);
        for (int first = 0; first < input.shape.channels; first += word_bytes) {
            kernels->quantize_planes({&input.at(first, 0, 0) + pixels.begin, input.channel_stride,
                                      std::min(word_bytes, input.shape.channels - first), pixels.size(), factor, offset,
                                      pixels_of(call.output, pixels.begin, first)});
        }
    };
    return kernel_over_pixels("interleave int8", operands.output.shape, machine, run);
}

}  // namespace

Requantizer::Requantizer(const PostOps& post_ops, const OpQuantParams& all_qparams, int channels,
                         const VectorUnit& unit)
    : how_{.activation = post_ops.activation,
           .residual_activation = post_ops.residual_activation,
           .activate = unit.floats->activate},
      adds_residual_(post_ops.adds_residual),
      biases_offset_(round_up(channels, cache_line_floats)) {
    if (const std::optional<QuantParams>& qparams = all_qparams.residual) {
        how_.reads_residual_bytes = true;
        how_.residual_scale = qparams->scale;
        how_.residual_zero_point = qparams->zero_point;
    }
    const std::optional<QuantParams>& qparams = all_qparams.output;
    if (!qparams) return;
    how_.writes_bytes = true;
    how_.inverse_scale = 1 / qparams->scale;
    how_.zero_point = static_cast<float>(qparams->zero_point);

    const std::optional<FusedActivation> activation = as_fused(post_ops.activation);
    if (!activation || post_ops.adds_residual) return;
    how_.scales_to_bytes = true;
    activation_ = *activation;
    activation_.cap = std::min(activation->cap / qparams->scale + how_.zero_point, QuantParams::highest_byte);
    if (activation->is_swish) return;
    factor_ = 1.0 / qparams->scale;
    offset_ = qparams->zero_point;
}

Destination Requantizer::destination(const Call& call, const float* table, ptrdiff_t pixel, Range channels) const {
    return {.output = pixels_of(call.output, pixel, channels.begin),
            .channels = channels.size(),
            .activation = activation_,
            .residual = adds_residual_ ? pixels_of(call.inputs[1], pixel, channels.begin) : Pixels<std::byte>{},
            .scales = table + channels.begin,
            .biases = table + biases_offset_ + channels.begin,
            .requantization = &how_};
}

// Each of these ops is what an integer convolution does with its sums, done with the input instead.
Kernel converting_kernel(const Op& op, const Operands& operands, const Machine& machine) {
    Affine affine;
    PostOps post_ops;
    OpQuantParams all_qparams{.output = operands.output.byte_qparams()};
    const char* name = "convert int8";
    const bool has_gates = std::holds_alternative<Multiply>(op);
    if (has_gates) name = "multiply int8";
    if (const auto* given = std::get_if<Affine>(&op)) affine = *given;
    if (const auto* activate = std::get_if<Activate>(&op)) {
        name = "activate int8";
        post_ops.activation = activate->activation;
    }
    if (const auto* add = std::get_if<FusedAdd>(&op)) {
        name = "add int8";
        post_ops.adds_residual = true;
        post_ops.residual_activation = add->activation;
        all_qparams.residual = operands.inputs[1].byte_qparams();
    }
    if (operands.inputs[0].layout == Layout::nchw) return from_planes(affine, operands, machine);

    const std::optional<QuantParams> input_qparams = operands.inputs[0].byte_qparams();
    const QuantParams input = input_qparams.value_or(QuantParams{});
    const int channels = operands.output.shape.channels;
    const VectorUnit unit = machine.unit_for(channels, Element::uint8);
    const Requantizer requantizer(post_ops, all_qparams, channels, unit);
    const auto run = [=, reads_bytes = input_qparams.has_value()](const Call& call, Range pixels, int worker) {
        float* const table = call.scratch(worker);
        for (int channel = 0; channel < channels; ++channel) {
            const float factor = has_gates ? call.input(1).data[channel] : affine.factor;
            requantizer.set(table, channel, double{factor} * input.scale, affine.offset);
        }
        unit.int8->convert({pixels_of(call.inputs[0], pixels.begin), reads_bytes, input.zero_point, pixels.size(),
                            requantizer.destination(call, table, pixels.begin, {0, channels})});
    };
    Kernel kernel = kernel_over_pixels(name, operands.output.shape, machine, run);
    kernel.worker_scratch_size = requantizer.table_size();
    return kernel;
}

}  // namespace dusknet::cpu
