#include "int8/rounding.h"

#include <algorithm>
#include <utility>

#include "graph/fuse.h"

namespace dusknet {
namespace {

/// What the readers of a value want of it.
struct Demand {
    bool bytes = false;
    bool floats = false;
    bool leads_to_bytes = false;  // some integer convolution comes after it, with no other convolution between
};

template <class Kind>
bool is(const Node* node) {
    return node != nullptr && std::holds_alternative<Kind>(node->op);
}

class Demands {
public:
    Demands(const Graph& graph, const std::vector<bool>& in_floats)
        : graph_(graph), readers_(graph.count_readers()), producers_(readers_.size()), demands_(readers_.size()) {
        for (const Node& node : graph.nodes) producers_[node.output] = &node;
        for (const ValueId output : graph.outputs) demands_[output].floats = true;
        for (size_t index = graph.nodes.size(); index-- > 0;) {
            const Node& node = graph.nodes[index];
            const Demand demand = demand_of(node, in_floats[node.layers.front()]);
            const std::optional<ValueId> exempt = unrounded_operand(node);
            for (const ValueId input : node.inputs) {
                demands_[input].bytes |= demand.bytes && input != exempt;
                demands_[input].floats |= demand.floats;
                demands_[input].leads_to_bytes |= demand.leads_to_bytes;
            }
        }
    }

    const Demand& operator[](ValueId value) const { return demands_[value]; }

private:
    Demand demand_of(const Node& node, bool in_floats) const {
        const Demand& result = demands_[node.output];
        if (is<Convolution>(&node)) return {!in_floats, in_floats, !in_floats};
        if (only_moves_values(node.op)) return result;
        // Queries, keys and values differ too much in size to share a grid, and a softmax magnifies the errors.
        if (is<Attention>(&node)) return {.floats = true, .leads_to_bytes = result.leads_to_bytes};
        const bool reads_bytes = is<Add>(&node) || is<Multiply>(&node) || is<Pool>(&node);
        return {.bytes = reads_bytes && result.leads_to_bytes, .leads_to_bytes = result.leads_to_bytes};
    }

    /// The term that a convolution adds before it stores its result, or a gate too small to be worth rounding.
    std::optional<ValueId> unrounded_operand(const Node& node) const {
        if (is<Multiply>(&node) && graph_.shape(node.inputs[1]).pixels() == 1) return node.inputs[1];
        if (!is<Add>(&node)) return std::nullopt;
        const auto term = std::ranges::find_if(node.inputs, [&](ValueId value) {
            if (readers_[value] == 1 && is<Activate>(producers_[value])) value = producers_[value]->inputs[0];
            return readers_[value] == 1 && is<Convolution>(producers_[value]);
        });
        return term == node.inputs.end() ? std::nullopt : std::optional(*term);
    }

    const Graph& graph_;
    std::vector<int> readers_;
    std::vector<const Node*> producers_;
    std::vector<Demand> demands_;
};

/// Adds to `rounded` the values inside kernels, and the heads' inputs. Whatever a float layer reads stays as it is.
void round_every_op(const Graph& graph, const std::vector<bool>& in_floats, std::vector<bool>& rounded) {
    Graph without_outputs = graph;
    without_outputs.outputs.clear();
    const Demands demands(without_outputs, in_floats);
    const std::vector<int> readers = graph.count_readers();
    for (const Node& node : graph.nodes) {
        const bool is_float = (is<Convolution>(&node) && in_floats[node.layers.front()]) || is<Softmax>(&node);
        rounded[node.output] = !demands[node.output].floats && (rounded[node.output] || !is_float);
        const auto* activate = std::get_if<Activate>(&node.op);
        if (activate == nullptr || readers[node.inputs[0]] > 1) continue;
        // Every toolchain merges a clip into the op before it.
        const std::optional<Rectifier> rectifier = as_rectifier(activate->activation);
        if (demands[node.output].floats || (rectifier && rectifier->slope == 0)) rounded[node.inputs[0]] = false;
    }
}

/// Those that depend on the image. Runtimes work the others out in advance, and some fail on finding them rounded.
std::vector<bool> varying_values(const Graph& graph) {
    std::vector<bool> varies(graph.values.size());
    varies[Graph::input] = true;
    for (const Node& node : graph.nodes) {
        varies[node.output] = std::ranges::any_of(node.inputs, [&](ValueId input) -> bool { return varies[input]; });
    }
    return varies;
}

}  // namespace

Graph with_folded_norms(Graph graph) {
    const size_t outputs = graph.outputs.size();
    for (const Layer& layer : graph.layers) graph.outputs.push_back(layer.output);
    graph = fuse_batch_norms(std::move(graph));
    graph.outputs.resize(outputs);
    return graph;
}

std::vector<bool> rounded_values(const Graph& graph, const std::vector<bool>& in_floats, Rounding rounding) {
    const Demands demands(graph, in_floats);
    std::vector<bool> rounded(graph.values.size());
    for (ValueId value = 0; value < std::ssize(rounded); ++value) {
        rounded[value] = demands[value].bytes && !demands[value].floats;
    }
    if (rounding == Rounding::after_every_op) round_every_op(graph, in_floats, rounded);

    const std::vector<bool> varies = varying_values(graph);
    for (ValueId value = 0; value < std::ssize(rounded); ++value) rounded[value] = rounded[value] && varies[value];
    return rounded;
}

Graph with_rounding(const Graph& graph, const std::vector<std::optional<QuantParams>>& all_qparams,
                    const std::vector<bool>& in_floats, Rounding rounding) {
    const std::vector<bool> rounded = rounded_values(graph, in_floats, rounding);
    const std::vector<bool> varies = varying_values(graph);
    Graph result = graph;
    result.nodes.clear();
    result.values.resize(1);

    // A value that both kinds of layer read has two forms.
    std::vector<ValueId> as_written(graph.values.size(), Graph::input);
    std::vector<std::optional<ValueId>> as_bytes(graph.values.size());
    const auto in_bytes = [&](ValueId value, int layer) {
        const ValueId written = as_written[value];
        const std::optional<QuantParams>& qparams = all_qparams[value];
        if (!qparams || !varies[value] || result.values[written].qparams) return written;
        std::optional<ValueId>& bytes = as_bytes[value];
        if (!bytes) bytes = result.add(Quantize{*qparams}, {written}, layer);
        return *bytes;
    };

    if (rounded[Graph::input]) as_written[Graph::input] = in_bytes(Graph::input, 0);
    for (const Node& node : graph.nodes) {
        const int layer = node.layers.front();
        const bool takes_bytes = is<Convolution>(&node) ? !in_floats[layer] : is<Concat>(&node) && rounded[node.output];
        std::vector<ValueId> inputs = node.inputs;
        for (ValueId& input : inputs) input = takes_bytes ? in_bytes(input, layer) : as_written[input];
        as_written[node.output] = result.add(node.op, std::move(inputs), layer);
        if (rounded[node.output]) as_written[node.output] = in_bytes(node.output, layer);
    }
    for (Layer& layer : result.layers) layer.output = as_written[layer.output];
    for (Head& head : result.heads) {
        head.input = as_written[head.input];
        head.extras.for_each_tensor([&](ValueId& value) { value = as_written[value]; });
    }
    for (ValueId& output : result.outputs) output = as_written[output];
    return result;
}

}  // namespace dusknet
