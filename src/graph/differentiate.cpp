#include "graph/differentiate.h"

#include <algorithm>
#include <utility>

#include "graph/backward.h"
#include "graph/fuse.h"

// The forward pass as training runs it. backward.cpp appends the rest.

namespace dusknet {
namespace {

bool has_parameters(const Op& op) {
    if (const auto* prelu = std::get_if<Prelu>(&op)) return prelu->slopes.has_value();
    return std::visit(
        []<class Kind>(const Kind& /*kind*/) {
            return is_one_of<Kind, Convolution, FusedConvolution, LocalConvolution, BatchNorm, LayerNorm, Constant>;
        },
        op);
}

/// For each value, whether a parameter that is being trained goes into it.
std::vector<bool> find_trained_values(const Graph& graph, int frozen_layers) {
    std::vector<bool> trained(graph.values.size());
    for (const Node& node : graph.nodes) {
        const auto* training = std::get_if<TrainingOp>(&node.op);
        const bool owns = has_parameters(node.op) || (training && std::holds_alternative<Normalise>(*training));
        trained[node.output] = (owns && node.layers.front() >= frozen_layers) ||
                               std::ranges::any_of(node.inputs, [&](ValueId input) { return trained[input]; });
    }
    return trained;
}

/// Makes the values that dropout replaces outputs, so that nothing is fused across them.
Graph with_dropped_values_kept(Graph graph) {
    for (const Layer& layer : graph.layers) {
        if (layer.training.dropout > 0) graph.outputs.push_back(layer.output);
    }
    return graph;
}

Graph fuse_first_pools(Graph graph, int frozen_layers) {
    const std::vector<bool> trained = find_trained_values(graph, frozen_layers);
    for (const Node& fused : fuse(graph).nodes) {
        const auto* op = std::get_if<FusedConvolution>(&fused.op);
        if (op == nullptr || !op->post_ops.max_pool || op->folded_norm) continue;
        if (op->window.y.dilation > 1 || op->window.x.dilation > 1) continue;
        if (fused.layers.front() < frozen_layers || trained[fused.inputs[0]]) continue;
        *std::ranges::find(graph.nodes, fused.output, &Node::output) = fused;
    }
    return prune(std::move(graph));
}

/// Copies a network's nodes into a new graph, in the forms that training needs.
class ForwardWriter {
public:
    ForwardWriter(const Graph& network, int frozen_layers) : network_(network), frozen_layers_(frozen_layers) {
        graph_.parameters = network.parameters;
        graph_.layers = network.layers;
        copies_[Graph::input] = emit(Load{network.shape(Graph::input)}, {});
    }

    /// Its outputs are the copies of the network's.
    Graph write() && {
        for (const Node& node : network_.nodes) {
            drop_until(node.layers.front());
            layers_ = node.layers;
            if (!absorbed_[node.output]) copies_[node.output] = copy(node);
        }
        drop_until(static_cast<int>(network_.layers.size()));
        for (const ValueId output : network_.outputs) graph_.outputs.push_back(copies_[output]);
        return std::move(graph_);
    }

private:
    ValueId emit(Op op, std::vector<ValueId> inputs) {
        const ValueId output = graph_.add(std::move(op), std::move(inputs), 0);
        graph_.nodes.back().layers = layers_;
        return output;
    }

    /// As in Darknet, all later readers of a value see it dropped.
    void drop_until(int layer) {
        for (; next_layer_ < layer && next_layer_ < std::ssize(network_.layers); ++next_layer_) {
            const Layer& passed = network_.layers[next_layer_];
            if (passed.training.dropout == 0) continue;
            layers_ = {next_layer_};
            copies_[passed.output] = emit(Dropout{passed.training.dropout, next_layer_}, {copies_[passed.output]});
        }
    }

    ValueId copy(const Node& node) {
        std::vector<ValueId> inputs = node.inputs;
        for (ValueId& input : inputs) input = copies_[input];
        if (node.layers.front() >= frozen_layers_) {
            if (const auto* op = std::get_if<Convolution>(&node.op)) return convolve(*op, inputs[0]);
            if (const auto* op = std::get_if<FusedConvolution>(&node.op)) return convolve_and_pool(*op, inputs[0]);
            if (const auto* op = std::get_if<BatchNorm>(&node.op)) return normalise(*op, inputs[0], node);
        }
        return emit(node.op, std::move(inputs));
    }

    ValueId convolve_and_pool(FusedConvolution op, ValueId input) {
        op.marks_winners = true;
        const Activation activation = std::exchange(op.post_ops.activation, Activation::linear);
        return emit(Activate{activation}, {emit(op, {input})});
    }

    ValueId convolve(Convolution op, ValueId input) {
        // A connected layer becomes 1x1, so that a mini-batch can go through it as the pixels of one image.
        const Shape shape = graph_.shape(input);
        if (shape.pixels() > 1 && op.window == Window::covering(shape)) {
            input = emit(Permute{.shape = {static_cast<int>(shape.count()), 1, 1}}, {input});
            op.window = {};
        }
        return emit(op, {input});
    }

    /// Takes in the activation that follows, so that the tensor between them is never stored.
    ValueId normalise(const BatchNorm& norm, ValueId input, const Node& node) {
        const Node* next = &node != &network_.nodes.back() ? &node + 1 : nullptr;
        const auto* activate = next != nullptr ? std::get_if<Activate>(&next->op) : nullptr;
        const bool absorbs = activate != nullptr && next->inputs[0] == node.output && readers_[node.output] == 1;
        const ValueId statistics =
            emit(BatchStatistics{norm, graph_.shape(input).pixels()}, {emit(Moments{}, {input})});
        const ValueId output =
            emit(Normalise{norm, absorbs ? activate->activation : Activation::linear}, {input, statistics});
        if (absorbs) {
            absorbed_[next->output] = true;
            copies_[next->output] = output;
        }
        return output;
    }

    const Graph& network_;
    int frozen_layers_;
    std::vector<int> readers_ = network_.count_readers();
    std::vector<ValueId> copies_ = std::vector<ValueId>(network_.values.size());
    std::vector<bool> absorbed_ = std::vector<bool>(network_.values.size());
    Graph graph_{{1, 1, 1}};
    std::vector<int> layers_{0};  // those that the next op works for
    int next_layer_ = 0;
};

}  // namespace

TrainingGraph differentiate(const Graph& network, const DifferentiateOptions& options) {
    Graph prepared = prune(with_dropped_values_kept(network));
    if (options.marks_winners) prepared = fuse_first_pools(std::move(prepared), options.frozen_layers);
    Graph forward = ForwardWriter(prepared, options.frozen_layers).write();
    forward.outputs.resize(network.outputs.size());
    const std::vector<bool> trained = find_trained_values(forward, options.frozen_layers);
    return append_backward_pass(std::move(forward), trained);
}

}  // namespace dusknet
