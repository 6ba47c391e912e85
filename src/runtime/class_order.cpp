#include "runtime/class_order.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <variant>

namespace dusknet {
namespace {

/// The order of `channels` that start with `blocks` runs of `length`, each of which ends in the classes' scores.
std::vector<int> channel_order(int channels, int blocks, int length, std::span<const int> classes) {
    std::vector<int> order(channels);
    std::iota(order.begin(), order.end(), 0);
    for (int block = 0; block < blocks; ++block) {
        const int first = (block + 1) * length - static_cast<int>(classes.size());
        std::ranges::transform(classes, order.begin() + first, [&](int id) { return first + id; });
    }
    return order;
}

/// Nothing if the classes do not lie along the channels.
std::vector<int> channel_order(const Graph& graph, const Head& head, std::span<const int> classes) {
    const Shape input = graph.shape(head.input);
    if (graph.layers[head.layer].kind != "detection")
        return channel_order(input.channels, head.boxes_per_cell, input.channels / head.boxes_per_cell, classes);
    if (input.pixels() > 1) return {};
    const int cells = input.channels / (head.classes + 5 * head.boxes_per_cell);  // whose scores come first
    return channel_order(input.channels, cells, head.classes, classes);
}

bool treats_channels_alike(const Op& op) {
    return std::visit(Overloaded{[](const Softmax& softmax) { return softmax.groups == 1; },
                                 []<class Kind>(const Kind& /*op*/) {
                                     return is_one_of<Kind, Activate, Affine, Quantize, Pool, Upsample, Resize>;
                                 }},
                      op);
}

}  // namespace

ReorderedClasses::ReorderedClasses(std::shared_ptr<const Parameters> source, const Graph& graph,
                                   std::span<const int> order, const Location& cfg)
    : source_(std::move(source)) {
    const auto require = [&](ValueId scores, const std::vector<int>& channels) {
        if (std::ssize(channels) == graph.shape(scores).channels && reorder_channels(graph, scores, channels)) return;
        throw Error(cfg, "cannot give its classes in another order", "list the names in the model's own order");
    };
    for (const Head& head : graph.heads) require(head.input, channel_order(graph, head, order));
    if (graph.heads.empty()) require(graph.outputs.front(), {order.begin(), order.end()});
}

/// Follows the channels back to the filters that make them. Returns whether it could.
bool ReorderedClasses::reorder_channels(const Graph& graph, ValueId value, const std::vector<int>& order) {
    if (std::ranges::is_sorted(order)) return true;
    const auto node = std::ranges::find(graph.nodes, value, &Node::output);
    if (node == graph.nodes.end() || graph.count_readers()[value] > 1) return false;
    const auto move_rows = [&](std::optional<ParameterId> id) {
        if (id) moved_[*id] = {order, graph.parameters[*id].count() / std::ssize(order)};
    };
    if (const auto* convolution = std::get_if<Convolution>(&node->op)) {
        move_rows(convolution->weights);
        move_rows(convolution->bias);
        move_rows(convolution->weight_scales);
        return convolution->groups == 1;
    }
    if (std::holds_alternative<Concat>(node->op)) return reorder_parts(graph, *node, order);
    if (const auto* norm = std::get_if<BatchNorm>(&node->op)) {
        for (const ParameterId id : {norm->bias, norm->scale, norm->mean, norm->variance}) move_rows(id);
    } else if (!treats_channels_alike(node->op)) {
        return false;
    }
    return reorder_channels(graph, node->inputs.front(), order);
}

bool ReorderedClasses::reorder_parts(const Graph& graph, const Node& concat, const std::vector<int>& order) {
    int first = 0;
    for (const ValueId input : concat.inputs) {
        const int channels = graph.shape(input).channels;
        std::vector<int> part(order.begin() + first, order.begin() + first + channels);
        for (int& channel : part) channel -= first;
        const auto [least, most] = std::ranges::minmax(part);
        if (least < 0 || most >= channels || !reorder_channels(graph, input, part)) return false;
        first += channels;
    }
    return true;
}

void ReorderedClasses::read(ParameterId id, int64_t first, std::span<float> values) const {
    const auto moved = moved_.find(id);
    if (moved == moved_.end()) return source_->read(id, first, values);
    const auto& [order, length] = moved->second;
    while (!values.empty()) {
        const int64_t count = std::min<int64_t>(length - first % length, std::ssize(values));
        source_->read(id, order[first / length] * length + first % length, values.first(count));
        values = values.subspan(count);
        first += count;
    }
}

}  // namespace dusknet
