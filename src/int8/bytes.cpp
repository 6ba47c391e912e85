#include "int8/bytes.h"

#include <algorithm>
#include <utility>

#include "graph/fuse.h"

namespace dusknet {
namespace {

class ByteStorer {
public:
    ByteStorer(Graph graph, const RunsInIntegers& runs_in_integers)
        : graph_(std::move(graph)), runs_in_integers_(runs_in_integers), bytes_(graph_.values.size()) {}

    Graph run() && {
        for (Node& node : std::exchange(graph_.nodes, {})) {
            if (std::holds_alternative<FusedConvolution>(node.op)) {
                add_convolution(node);
            } else if (std::holds_alternative<Quantize>(node.op)) {
                node.inputs[0] = as_written(node.inputs[0]);
                add_writing_bytes(node);
            } else if (moves_whole_words(node)) {
                for (ValueId& input : node.inputs) input = as_written(input);
                add_writing_bytes(node);
            } else {
                const size_t readable = inputs_that_may_be_bytes(node);
                for (size_t index = 0; index < readable; ++index) node.inputs[index] = as_written(node.inputs[index]);
                graph_.nodes.push_back(node);
            }
        }
        return prune(std::move(graph_));
    }

private:
    ValueId as_written(ValueId value) const { return bytes_[value].value_or(value); }
    std::optional<QuantParams> byte_qparams(ValueId value) const {
        return graph_.values[as_written(value)].byte_qparams();
    }

    ValueId copy_of(ValueId value, Element element) {
        TensorType type = graph_.values[value];
        type.element = element;
        graph_.values.push_back(type);
        return static_cast<ValueId>(graph_.values.size()) - 1;
    }

    void add_writing_bytes(Node node) {
        const ValueId floats = node.output;
        node.output = bytes_[floats].emplace(copy_of(floats, Element::uint8));
        graph_.nodes.push_back(node);
        graph_.nodes.push_back({Affine{}, {node.output}, floats, node.layers});
    }

    void add_convolution(Node node) {
        FusedConvolution op = std::get<FusedConvolution>(node.op);
        const ValueId input = node.inputs[0];
        const std::optional<QuantParams> output_qparams = op.int8.output;
        TensorType input_type = graph_.values[input];
        input_type.element = Element::uint8;
        op.int8.input = input_type.qparams;

        if (input_type.qparams && op.weight_scales && !op.folded_norm && runs_in_integers_(op, input_type)) {
            if (!bytes_[input]) {
                const ValueId rounded = bytes_[input].emplace(copy_of(input, Element::uint8));
                graph_.nodes.push_back({Quantize{*input_type.qparams}, {input}, rounded, node.layers});
            }
            // Only now, since the residual may be that very input.
            if (op.post_ops.adds_residual) op.int8.residual = byte_qparams(node.inputs[1]);
            for (ValueId& each : node.inputs) each = as_written(each);
            node.op = op;
        } else {
            op.int8 = {};
            node.op = op;
            if (output_qparams) {
                const ValueId unrounded = copy_of(node.output, Element::float32);
                graph_.values[unrounded].qparams.reset();
                graph_.nodes.push_back({op, node.inputs, unrounded, node.layers});
                node = {Quantize{*output_qparams}, {unrounded}, node.output, node.layers};
            }
        }
        output_qparams ? add_writing_bytes(node) : graph_.nodes.push_back(node);
    }

    bool moves_whole_words(const Node& node) const {
        const auto is_bytes = [&](ValueId input) { return bytes_[input].has_value(); };
        if (!only_moves_values(node.op) || !graph_.values[node.output].qparams) return false;
        if (!std::ranges::all_of(node.inputs, is_bytes)) return false;
        if (const auto* slice = std::get_if<Slice>(&node.op)) {
            return slice->channel.step == 1 && slice->channel.first % word_bytes == 0;
        }
        const auto fills_words = [&](ValueId part) { return graph_.shape(part).channels % word_bytes == 0; };
        return !std::holds_alternative<Permute>(node.op) &&
               std::all_of(node.inputs.begin(), node.inputs.end() - 1, fills_words);
    }

    size_t inputs_that_may_be_bytes(const Node& node) const {
        if (converts_as_it_goes(graph_, node)) return std::holds_alternative<FusedAdd>(node.op) ? 2 : 1;
        const auto* pool = std::get_if<Pool>(&node.op);
        const bool is_mean_of_all = pool != nullptr && pool->kind == Pool::Kind::mean &&
                                    pool->window == Window::covering(graph_.shape(node.inputs[0]));
        return is_mean_of_all ? 1 : 0;
    }

    Graph graph_;
    const RunsInIntegers& runs_in_integers_;
    std::vector<std::optional<ValueId>> bytes_;  // for each value as floats
};

}  // namespace

Graph store_as_bytes(Graph graph, const RunsInIntegers& runs_in_integers) {
    if (std::ranges::none_of(graph.values, [](const TensorType& type) { return type.qparams.has_value(); }))
        return graph;
    return fuse_rounding(ByteStorer(std::move(graph), runs_in_integers).run());
}

}  // namespace dusknet
