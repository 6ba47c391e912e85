#include "graph/graph.h"

#include <algorithm>
#include <utility>

namespace dusknet {
namespace {

std::optional<QuantParams> output_qparams(const Graph& graph, const Node& node) {
    if (const auto* quantize = std::get_if<Quantize>(&node.op)) return quantize->qparams;
    if (!only_moves_values(node.op)) return std::nullopt;
    const std::optional<QuantParams> first = graph.values[node.inputs[0]].qparams;
    const auto shares_it = [&](ValueId input) { return graph.values[input].qparams == first; };
    return std::ranges::all_of(node.inputs, shares_it) ? first : std::nullopt;
}

}  // namespace

ValueId Graph::add(Op op, std::vector<ValueId> inputs, int layer) {
    Node node{std::move(op), std::move(inputs), static_cast<ValueId>(values.size()), {layer}};
    values.push_back({.shape = output_shape(node.op, input_shapes(node)), .qparams = output_qparams(*this, node)});
    nodes.push_back(std::move(node));
    return nodes.back().output;
}

ParameterId Graph::declare(const ParameterSpec& spec) {
    parameters.push_back(spec);
    return static_cast<ParameterId>(parameters.size()) - 1;
}

std::vector<Shape> Graph::input_shapes(const Node& node) const {
    std::vector<Shape> shapes;
    shapes.reserve(node.inputs.size());
    for (const ValueId value : node.inputs) shapes.push_back(shape(value));
    return shapes;
}

std::vector<ValueId> Graph::tensors_of(int layer) const {
    std::vector<ValueId> tensors{layers[layer].output};
    for (const Head& head : heads) {
        if (head.layer == layer && head.scale > 0) tensors.push_back(head.input);
    }
    return tensors;
}

std::string Graph::tensor_name(int layer, ValueId value) const {
    for (const Head& head : heads) {
        if (head.scale && head.layer == layer && head.input == value)
            return std::to_string(layer) + "_" + std::to_string(*head.scale);
    }
    return std::to_string(layer);
}

std::vector<int> Graph::count_readers() const {
    std::vector<int> readers(values.size());
    for (const Node& node : nodes) {
        for (const ValueId value : node.inputs) ++readers[value];
    }
    for (const ValueId output : outputs) ++readers[output];
    return readers;
}

double Graph::flops(const Node& node) const { return dusknet::flops(node.op, input_shapes(node)); }

double Graph::flops() const {
    double total = 0;
    for (const Node& node : nodes) total += flops(node);
    return total;
}

int64_t Graph::parameter_count() const {
    int64_t total = 0;
    for (const ParameterSpec& spec : parameters) total += spec.count();
    return total;
}

}  // namespace dusknet
