#include "import/rules/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/error.h"

namespace dusknet::importer {
namespace {

struct NamedRule {
    std::string_view op;
    Rule rule;
};

constexpr auto all_rules = std::to_array<NamedRule>({
    {"Add", rules::arithmetic},
    {"AveragePool", rules::pool},
    {"BatchNormalization", rules::batch_norm},
    {"Cast", rules::cast},
    {"Clip", rules::clip},
    {"Concat", rules::concat},
    {"Conv", rules::convolution},
    {"ConvTranspose", rules::transposed_convolution},
    {"DepthToSpace", rules::depth_to_space},
    {"Div", rules::arithmetic},
    {"Dropout", rules::identity},
    {"Elu", rules::activation},
    {"Expand", rules::expand},
    {"Flatten", rules::reshape},
    {"Gather", rules::gather},
    {"Gelu", rules::activation},
    {"Gemm", rules::gemm},
    {"GlobalAveragePool", rules::global_pool},
    {"GlobalMaxPool", rules::global_pool},
    {"HardSigmoid", rules::hard_sigmoid},
    {"HardSwish", rules::activation},
    {"Identity", rules::identity},
    {"LayerNormalization", rules::layer_norm},
    {"LeakyRelu", rules::leaky_relu},
    {"MatMul", rules::matmul},
    {"Max", rules::clip},
    {"MaxPool", rules::pool},
    {"Min", rules::clip},
    {"Mish", rules::activation},
    {"Mul", rules::arithmetic},
    {"Neg", rules::negate},
    {"PRelu", rules::prelu},
    {"Pad", rules::pad},
    {"ReduceMax", rules::reduce},
    {"ReduceMean", rules::reduce},
    {"ReduceSum", rules::reduce},
    {"Relu", rules::activation},
    {"Reshape", rules::reshape},
    {"Resize", rules::resize},
    {"Shape", rules::shape},
    {"Sigmoid", rules::activation},
    {"Slice", rules::slice},
    {"Softmax", rules::softmax},
    {"SpaceToDepth", rules::space_to_depth},
    {"Split", rules::split},
    {"Squeeze", rules::reshape},
    {"Sub", rules::arithmetic},
    {"Sum", rules::arithmetic},
    {"Swish", rules::activation},
    {"Tanh", rules::activation},
    {"Transpose", rules::transpose},
    {"Unsqueeze", rules::reshape},
    {"Upsample", rules::resize},
});

}  // namespace

Rule find_rule(std::string_view op) {
    const auto* found = std::ranges::find(all_rules, op, &NamedRule::op);
    return found == all_rules.end() ? nullptr : found->rule;
}

const Array& NodeContext::constant(size_t input) const {
    if (const auto* array = get_if<Array>(input)) return *array;
    throw Error(fmt::format("needs a constant as its input {}", input));
}

const FeatureView& NodeContext::view(size_t input) const {
    if (const auto* found = get_if<FeatureView>(input)) return *found;
    throw Error(fmt::format("needs the output of a layer as its input {}", input));
}

float NodeContext::scalar(size_t input, float fallback) const {
    if (!has(input)) return fallback;
    if (constant(input).count() != 1) throw Error(fmt::format("needs one number as its input {}", input));
    return constant(input).floats().front();
}

FeatureView NodeContext::elements(size_t input) {
    const FeatureView& own = view(input);
    if (!own.has_all_pixels()) return view_of(image_of(own));
    const bool is_one_pixel = own.pixels() == 1;
    if (!own.is_image() && !is_one_pixel && translation.is_spared(node)) throw Error("is part of a head's decoding");
    return own;
}

std::vector<std::optional<Array>> NodeContext::constants() const {
    std::vector<std::optional<Array>> arguments(node.inputs.size());
    for (size_t input = 0; input < arguments.size(); ++input) {
        if (has(input) && (input > 0 || get_if<Array>(input) != nullptr)) arguments[input] = constant(input);
    }
    return arguments;
}

bool NodeContext::has_only_constants() const {
    return std::ranges::all_of(
        node.inputs, [&](const std::string& input) { return input.empty() || translation.constant(input) != nullptr; });
}

}  // namespace dusknet::importer
