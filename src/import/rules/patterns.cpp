// What files spell out in several nodes.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "core/error.h"
#include "import/rules/rules.h"
#include "layers/parts.h"

namespace dusknet::importer {
namespace {

/// Nodes that compute a function of one value, element by element.
struct Formula {
    std::string argument;
    std::set<const OnnxNode*> nodes;  // which sorts them as the file does
};

bool is_elementwise(const OnnxNode& node, const Translation& translation) {
    static const std::set<std::string_view> ops{"Add",         "Cast", "Clip",    "Div",      "Erf", "Exp",
                                                "HardSigmoid", "Log",  "Max",     "Min",      "Mul", "Neg",
                                                "Pow",         "Relu", "Sigmoid", "Softplus", "Sub", "Tanh"};
    return ops.contains(node.op) && std::ranges::all_of(node.inputs, [&](const std::string& input) {
               const Array* constant = translation.constant(input);
               return constant == nullptr || (constant->count() == 1 && constant->rank() <= 1);
           });
}

/// Goes back from `last` until all its branches have met.
std::optional<Formula> formula_ending_in(const OnnxNode& last, const Translation& translation) {
    constexpr size_t most_nodes = 10;
    Formula formula;
    std::set<std::pair<const OnnxNode*, std::string>> open;
    for (const OnnxNode* node = &last; node != nullptr && formula.nodes.size() < most_nodes;) {
        if (!is_elementwise(*node, translation)) break;
        formula.nodes.insert(node);
        for (const std::string& input : node->inputs) {
            if (!input.empty() && translation.constant(input) == nullptr)
                open.emplace(translation.producer(input), input);
        }
        if (open.size() == 1 && translation.view(open.begin()->second) != nullptr) {
            formula.argument = open.begin()->second;
            return formula;
        }
        node = open.empty() ? nullptr : open.extract(std::prev(open.end())).value().first;
    }
    return std::nullopt;
}

/// Where activations differ from each other, and far beyond.
constexpr std::array probes{3.0F, -9.0F, -4.1F, -2.9F, -2.2F, -1.3F, -0.6F, -0.1F,
                            0.2F, 0.9F,  1.7F,  2.4F,  3.6F,  5.8F,  6.5F,  40.0F};

Array at_probes(const Formula& formula, const Translation& translation) {
    std::map<std::string, Array> values{
        {formula.argument, {{probes.size()}, std::vector(probes.begin(), probes.end())}}};
    Array result;
    for (const OnnxNode* node : formula.nodes) {
        std::vector<std::optional<Array>> arguments;
        for (const std::string& input : node->inputs) {
            const Array* constant = translation.constant(input);
            arguments.push_back(constant != nullptr ? *constant
                                : input.empty()     ? std::nullopt
                                                    : std::optional(values[input]));
        }
        result = values[node->outputs.front()] = evaluate(*node, arguments).front();
    }
    return result;
}

/// Exporters spell swish, hard swish, mish and GELU in many ways. So a formula is known by its values, and not by its
/// nodes. It may be a multiple of an activation, since a division often comes last.
std::optional<FeatureView> activation_formula(NodeContext& context) {
    const std::optional<Formula> formula = formula_ending_in(context.node, context.translation);
    if (!formula || formula->nodes.size() < 2) return std::nullopt;
    const FeatureView& view = *context.translation.view(formula->argument);
    if (!view.has_all_pixels() || view.scales.size() > 1) return std::nullopt;
    const Array samples = at_probes(*formula, context.translation);
    if (samples.is_integer()) return std::nullopt;

    float least_error = 2e-3F;  // constants in half precision cost nearly this much
    std::optional<std::pair<Activation, float>> best;
    for (int index = 0; index < activation_count; ++index) {
        const auto kind = static_cast<Activation>(index);
        const float ratio = samples.floats().back() / activate<ScalarMath>(kind, probes.back());
        const float factor = std::abs(ratio - 1) < 1e-3F ? 1 : ratio;
        float error = 0;
        for (size_t i = 0; i < probes.size() && error < least_error; ++i) {
            const float wanted = activate<ScalarMath>(kind, probes[i]);
            const float miss = std::abs(samples.floats()[i] / factor - wanted) / (1 + std::abs(wanted));
            if (!(miss <= error)) error = miss;
        }
        if (!(error < least_error)) continue;
        least_error = error;
        best = {kind, factor};
    }
    if (!best) return std::nullopt;
    const LayerId activated =
        context.activate(context.channels_of(view), layers::activation_name(Activate{best->first}));
    return view.showing(context.scale(activated, best->second));
}

/// (x - mean(x)) / sqrt(mean((x - mean(x))²) + epsilon)
std::optional<FeatureView> spelled_out_layer_norm(NodeContext& context) {
    const Translation& translation = context.translation;
    const auto feeding = [&](const OnnxNode* node, size_t input, std::string_view op) -> const OnnxNode* {
        const OnnxNode* before =
            node != nullptr && input < node->inputs.size() ? translation.producer(node->inputs[input]) : nullptr;
        return before != nullptr && before->op == op ? before : nullptr;
    };
    const auto scalar_of = [&](const OnnxNode* node) -> std::optional<float> {
        const Array* constant =
            node != nullptr && node->inputs.size() == 2 ? translation.constant(node->inputs[1]) : nullptr;
        if (constant == nullptr || constant->count() != 1) return std::nullopt;
        return constant->is_integer() ? static_cast<float>(constant->integers()[0]) : constant->floats()[0];
    };
    const OnnxNode* sum = feeding(feeding(&context.node, 1, "Sqrt"), 0, "Add");
    const OnnxNode* variance = feeding(sum, 0, "ReduceMean");
    const OnnxNode* square = feeding(variance, 0, "Pow");
    const OnnxNode* centred = feeding(&context.node, 0, "Sub");
    const OnnxNode* centred_again = feeding(square, 0, "Sub");
    const OnnxNode* mean = feeding(centred, 1, "ReduceMean");
    const std::optional<float> epsilon = scalar_of(sum);
    if (mean == nullptr || centred_again == nullptr || centred_again->inputs != centred->inputs || !epsilon ||
        scalar_of(square) != 2 || mean->inputs.empty() || mean->inputs[0] != centred->inputs[0]) {
        return std::nullopt;
    }
    const FeatureView* view = translation.view(mean->inputs[0]);
    if (view == nullptr) return std::nullopt;
    const auto axes_of = [&](const OnnxNode& node) {
        const std::optional<Array> none;
        const Array* axes = node.inputs.size() > 1 ? translation.constant(node.inputs[1]) : nullptr;
        if (node.integer("keepdims", 1) == 0) return Integers{};
        return reduced_axes(node, view->shape, std::array{none, axes != nullptr ? *axes : none});
    };
    const Integers axes = axes_of(*mean);
    if (axes.size() != 1 || axes != axes_of(*variance)) return std::nullopt;
    return rules::normalised(context, *view, axes.front(), *epsilon);
}

}  // namespace

std::optional<FeatureView> complete_pattern(NodeContext& context) {
    const OnnxNode& node = context.node;
    if (node.inputs.size() != 2 || context.get_if<Array>(0) != nullptr || context.get_if<Array>(1) != nullptr)
        return std::nullopt;
    std::optional<FeatureView> view = node.op == "Div" ? spelled_out_layer_norm(context) : std::nullopt;
    return view ? view : activation_formula(context);
}

}  // namespace dusknet::importer
