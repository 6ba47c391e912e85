#include "graph/fuse.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

namespace dusknet {
namespace {

/// Tries to make `producer` do the work of `consumer` too, and tells whether it did.
using Rule = std::function<bool(Node& producer, const Node& consumer)>;

bool absorb_batch_norm(Node& producer, const Node& consumer) {
    const auto* norm = std::get_if<BatchNorm>(&consumer.op);
    Convolution* convolution = std::get_if<Convolution>(&producer.op);
    if (auto* fused = std::get_if<FusedConvolution>(&producer.op)) {
        const PostOps& post = fused->post_ops;
        if (post.activation == Activation::linear && !post.adds_residual && !post.max_pool) convolution = fused;
    }
    if (convolution == nullptr || norm == nullptr || convolution->folded_norm) return false;
    convolution->folded_norm = *norm;
    return true;
}

bool absorb_activation(Node& producer, const Node& consumer) {
    const auto* activate = std::get_if<Activate>(&consumer.op);
    if (activate == nullptr) return false;
    Activation* slot = nullptr;
    if (auto* add = std::get_if<FusedAdd>(&producer.op)) slot = &add->activation;
    if (auto* convolution = std::get_if<FusedConvolution>(&producer.op)) {
        PostOps& post = convolution->post_ops;
        if (!post.max_pool) slot = post.adds_residual ? &post.residual_activation : &post.activation;
    }
    if (slot == nullptr || *slot != Activation::linear) return false;
    *slot = activate->activation;
    return true;
}

bool absorb_residual(Node& producer, const Node& consumer) {
    auto* convolution = std::get_if<FusedConvolution>(&producer.op);
    const auto* add = std::get_if<FusedAdd>(&consumer.op);
    if (convolution == nullptr || add == nullptr) return false;
    PostOps& post = convolution->post_ops;
    if (post.adds_residual || post.max_pool) return false;
    post.adds_residual = true;
    post.residual_activation = add->activation;
    producer.inputs.push_back(consumer.inputs[consumer.inputs[0] == producer.output ? 1 : 0]);
    return true;
}

bool absorb_max_pool(Node& producer, const Node& consumer) {
    auto* convolution = std::get_if<FusedConvolution>(&producer.op);
    const auto* pool = std::get_if<Pool>(&consumer.op);
    if (convolution == nullptr || pool == nullptr || pool->kind != Pool::Kind::max) return false;
    // The convolution would compute some pixels twice for windows that overlap, and many times for a huge one that
    // hangs over the edge.
    const auto& [y, x] = pool->window;
    if (y.taps != y.stride || x.taps != x.stride || std::max(y.taps, x.taps) > PostOps::largest_pool) return false;
    PostOps& post = convolution->post_ops;
    if (convolution->groups > 1 || post.adds_residual || post.max_pool || !as_rectifier(post.activation)) return false;
    post.max_pool = pool->window;
    return true;
}

bool absorb_rounding(Node& producer, const Node& consumer) {
    auto* convolution = std::get_if<FusedConvolution>(&producer.op);
    const auto* quantize = std::get_if<Quantize>(&consumer.op);
    if (convolution == nullptr || quantize == nullptr) return false;
    convolution->int8.output = quantize->qparams;
    return true;
}

bool absorb_any(Node& producer, const Node& consumer) {
    const auto* convolution = std::get_if<FusedConvolution>(&producer.op);
    // Rounding keeps the order of values, so it may wait for a max pool, but for nothing else.
    if (convolution != nullptr && convolution->int8.output) return absorb_max_pool(producer, consumer);
    return absorb_batch_norm(producer, consumer) || absorb_activation(producer, consumer) ||
           absorb_residual(producer, consumer) || absorb_max_pool(producer, consumer) ||
           absorb_rounding(producer, consumer);
}

/// Makes chains of the form: 1x1 convolutions, a grouped one, one more 1x1; or any part of that. So a chain ends where
/// an inverted residual block does, at its thinnest tensor.
struct ChainRule {
    const Graph& graph;
    int threads;

    bool is_light(const FusedConvolution& op) const {
        constexpr int64_t most_weights = 1 << 16;  // beyond this, fetching them for each band costs more than it saves
        return (op.groups > 1 || op.window == Window{}) && !op.post_ops.max_pool &&
               graph.parameters[op.weights].count() <= most_weights;
    }

    bool may_follow(const std::vector<FusedConvolution>& links, const FusedConvolution& next, Shape output) const {
        if (links.empty() || links.size() == Chain::most_links || links.back().post_ops.adds_residual) return false;
        const bool has_grouped =
            std::ranges::any_of(links, [](const FusedConvolution& link) { return link.groups > 1; });
        // A chain is shared out by rows.
        if (output.height < threads && output.pixels() > 1) return false;
        if (next.groups == 1) return !has_grouped || links.back().groups > 1;  // at most one 1x1 after the grouped link
        // Each thread computes the rows beside its own again, which pays only if it has several.
        const Slide& rows = next.window.y;
        return !has_grouped && rows.dilation == 1 && std::max(rows.before, rows.after) < rows.taps &&
               output.height >= (rows.taps + 1) * threads;
    }

    bool operator()(Node& producer, const Node& consumer) const {
        const auto* next = std::get_if<FusedConvolution>(&consumer.op);
        if (next == nullptr || consumer.inputs[0] != producer.output || !is_light(*next)) return false;
        Chain chain;
        if (const auto* so_far = std::get_if<Chain>(&producer.op)) chain = *so_far;
        if (const auto* first = std::get_if<FusedConvolution>(&producer.op); first && is_light(*first))
            chain.links = {*first};
        if (!may_follow(chain.links, *next, graph.shape(consumer.output))) return false;
        chain.links.push_back(*next);
        producer.op = chain;
        producer.inputs.insert(producer.inputs.end(), consumer.inputs.begin() + 1, consumer.inputs.end());
        return true;
    }
};

Graph apply(const Rule& absorb, Graph graph) {
    const std::vector<int> readers = graph.count_readers();
    std::vector<Node*> producers(graph.values.size());
    for (Node& node : graph.nodes) {
        for (const ValueId input : node.inputs) {
            Node* producer = producers[input];
            if (producer == nullptr || readers[input] != 1 || !absorb(*producer, node)) continue;
            // The merged node runs in the consumer's place, where a residual is sure to be ready. The producer stays
            // behind with no reader, for pruning.
            std::set<int> layers(node.layers.begin(), node.layers.end());
            layers.insert(producer->layers.begin(), producer->layers.end());
            node = {producer->op, producer->inputs, node.output, {layers.begin(), layers.end()}};
            break;
        }
        producers[node.output] = &node;
    }
    return prune(std::move(graph));
}

}  // namespace

Graph fuse_batch_norms(Graph graph) { return apply(absorb_batch_norm, std::move(graph)); }

Graph fuse(Graph graph) {
    for (Node& node : graph.nodes) {
        if (const auto* convolution = std::get_if<Convolution>(&node.op)) node.op = FusedConvolution{*convolution};
        if (std::holds_alternative<Add>(node.op)) node.op = FusedAdd{};
    }
    return apply(absorb_any, std::move(graph));
}

bool converts_as_it_goes(const Graph& graph, const Node& node) {
    if (std::holds_alternative<Multiply>(node.op)) {
        return graph.shape(node.inputs[1]) == Shape{graph.shape(node.output).channels, 1, 1};
    }
    return std::visit([]<class Kind>(const Kind& /*kind*/) { return is_one_of<Kind, Affine, Activate, FusedAdd>; },
                      node.op);
}

Graph fuse_rounding(Graph graph) {
    const auto is_floats = [types = graph.values](ValueId value) { return types[value].element == Element::float32; };
    const auto skip_bytes = [&](const Node& producer, const Node& consumer) {
        const auto* affine = std::get_if<Affine>(&consumer.op);
        return std::holds_alternative<Quantize>(producer.op) && is_floats(producer.inputs[0]) && affine != nullptr &&
               affine->factor == 1 && affine->offset == 0;
    };
    graph = apply(skip_bytes, std::move(graph));
    const auto write_bytes = [&](const Node& producer, const Node& consumer) {
        return std::holds_alternative<Quantize>(consumer.op) && converts_as_it_goes(graph, producer) &&
               is_floats(producer.output) && !is_floats(consumer.output);
    };
    return apply(write_bytes, graph);
}

Graph chain_light_convolutions(const Graph& graph, int threads) { return apply(ChainRule{graph, threads}, graph); }

Graph prune(Graph graph) {
    std::vector<bool> needed(graph.values.size());
    for (const ValueId output : graph.outputs) needed[output] = true;
    for (size_t index = graph.nodes.size(); index-- > 0;) {
        const Node& node = graph.nodes[index];
        if (!needed[node.output]) continue;
        for (const ValueId input : node.inputs) needed[input] = true;
    }
    std::erase_if(graph.nodes, [&](const Node& node) { return !needed[node.output]; });
    return graph;
}

}  // namespace dusknet
