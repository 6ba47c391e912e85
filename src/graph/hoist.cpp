#include "graph/hoist.h"

#include <algorithm>
#include <utility>

#include "graph/fold.h"
#include "graph/fuse.h"

namespace dusknet {
namespace {

bool is_plain_pointwise(const Op& op) {
    const auto* convolution = std::get_if<FusedConvolution>(&op);
    return convolution != nullptr && convolution->window == Window{} && convolution->groups == 1 &&
           !convolution->weight_scales && !convolution->int8.output && !convolution->post_ops.adds_residual &&
           !convolution->post_ops.max_pool;
}

}  // namespace

Graph HoistedConvolutions::hoist(Graph graph) {
    constexpr int fewest_channels = 32;  // with fewer, the products cost less than to write and read a residual
    const std::vector<Node> nodes = std::exchange(graph.nodes, {});
    std::vector<const Node*> producers(graph.values.size());
    const auto is_worth_it = [&](ValueId value) {
        return producers[value] != nullptr && std::holds_alternative<Upsample>(producers[value]->op) &&
               graph.shape(value).channels >= fewest_channels && !graph.values[value].qparams;
    };
    for (const Node& node : nodes) {
        producers[node.output] = &node;
        const Node* concat = is_plain_pointwise(node.op) ? producers[node.inputs[0]] : nullptr;
        const bool joins_two =
            concat != nullptr && std::holds_alternative<Concat>(concat->op) && concat->inputs.size() == 2;
        if (joins_two && std::ranges::any_of(concat->inputs, is_worth_it)) {
            const int index = is_worth_it(concat->inputs[0]) ? 0 : 1;
            split(graph, node, *concat, index, *producers[concat->inputs[index]]);
        } else {
            graph.nodes.push_back(node);
        }
    }
    return prune(std::move(graph));
}

void HoistedConvolutions::split(Graph& graph, Node node, const Node& concat, int index, const Node& upsample) {
    const auto whole = std::get<FusedConvolution>(node.op);
    const int channels = graph.shape(concat.output).channels;
    const int middle = graph.shape(concat.inputs[0]).channels;
    const int64_t repeated_pixels = graph.shape(upsample.output).pixels() - graph.shape(upsample.inputs[0]).pixels();
    const auto half_of = [&](Convolution source, int side, int64_t spared_pixels) {
        const Range columns = side == 0 ? Range{0, middle} : Range{middle, channels};
        const ParameterId id =
            graph.declare({.layer = node.layers.front(), .rows = whole.filters, .columns = columns.size()});
        halves_[id] = {source, channels, columns,
                       2.0 * whole.filters * columns.size() * static_cast<double>(spared_pixels)};
        return id;
    };

    // The early half keeps the bias and the batch norm, so the late one needs only the norm's factors.
    FusedConvolution early = whole;
    early.post_ops = {};
    early.weights = half_of({.filters = whole.filters, .weights = whole.weights}, index, repeated_pixels);
    const auto add = [&](const Op& op, ValueId input) {
        const ValueId output = graph.add(op, {input}, node.layers.front());
        graph.values[output].layout = graph.values[node.output].layout;
        return output;
    };
    const ValueId sums = add(early, upsample.inputs[0]);

    FusedConvolution late{{.filters = whole.filters, .weights = half_of(whole, 1 - index, 0)}};
    late.post_ops = {.adds_residual = true, .residual_activation = whole.post_ops.activation};
    node.op = late;
    node.inputs = {concat.inputs[1 - index], add(upsample.op, sums)};
    graph.nodes.push_back(std::move(node));
}

double HoistedConvolutions::spared_flops(const Op& op) const {
    const auto* chain = std::get_if<Chain>(&op);
    const auto* convolution = chain != nullptr ? &chain->links.back() : std::get_if<FusedConvolution>(&op);
    const auto half = convolution != nullptr ? halves_.find(convolution->weights) : halves_.end();
    return half != halves_.end() ? half->second.spared_flops : 0;
}

void HoistedConvolutions::read(ParameterId id, int64_t first, std::span<float> values) const {
    const auto found = halves_.find(id);
    if (found == halves_.end()) return source_.read(id, first, values);
    const Half& half = found->second;
    const int64_t columns = half.channels.size();
    const Range filters{static_cast<int>(first / columns), static_cast<int>((first + std::ssize(values)) / columns)};
    std::vector<float> rows(size_t{1} * filters.size() * half.input_channels);
    FoldedWeights(half.whole, half.input_channels, source_).read(filters, rows);
    for (int64_t row = 0; row < filters.size(); ++row) {
        std::copy_n(rows.begin() + row * half.input_channels + half.channels.begin, columns,
                    values.begin() + row * columns);
    }
}

}  // namespace dusknet
