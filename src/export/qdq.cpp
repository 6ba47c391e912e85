#include "export/qdq.h"

#include <cmath>

#include "export/symbols.h"

namespace dusknet {
namespace {

template <class Whole>
Symbol scaled_by_filter(OnnxBuilder& builder, const std::vector<Whole>& values, const Integers& dimensions,
                        const std::vector<float>& scales) {
    const Integers filters{std::ssize(scales)};
    return call("DequantizeLinear",
                {builder.wholes(values, dimensions), builder.floats(scales, filters),
                 builder.wholes(std::vector<Whole>(scales.size()), filters)},
                {{"axis", 0}});
}

}  // namespace

Symbol rounded(const Symbol& x, std::optional<QuantParams> qparams) {
    if (!qparams) return x;
    const Symbol scale = x.builder->floats({&qparams->scale, 1}, {});
    const Symbol zero_point = x.builder->zero_point(qparams->zero_point);
    return call("DequantizeLinear", {call("QuantizeLinear", {x, scale, zero_point}), scale, zero_point});
}

Symbol byte_weights(OnnxBuilder& builder, const FoldedWeights& weights, const Integers& dimensions) {
    const Range filters{0, static_cast<int>(weights.bias().size())};
    std::vector<float> values(filters.size() * weights.filter_size());
    weights.read_unscaled(filters, values);
    return scaled_by_filter(builder, std::vector<int8_t>(values.begin(), values.end()), dimensions, weights.factors());
}

Symbol integer_bias(OnnxBuilder& builder, const FoldedWeights& weights, QuantParams qparams) {
    std::vector<float> steps = weights.factors();
    std::vector<int32_t> bias(steps.size());
    for (size_t filter = 0; filter < bias.size(); ++filter) {
        steps[filter] *= qparams.scale;
        bias[filter] = static_cast<int32_t>(std::lrint(weights.bias()[filter] / steps[filter]));
    }
    return scaled_by_filter(builder, bias, {std::ssize(bias)}, steps);
}

}  // namespace dusknet
