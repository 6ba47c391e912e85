#include "train/initialise.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "core/random.h"
#include "heads/kind.h"

namespace dusknet {
namespace {

// Variance scaling: the weights of a filter start with a variance of `scale` / fan-in.
constexpr float scale_before_norm = 2.0F / 3;  // Darknet's: it sets how far a published learning rate moves the layer
constexpr float scale_before_rectifier = 2;    // a rectifier zeroes half of the values
constexpr float scale_before_head = 0.02F;     // the first predictions are little more than the prior

const Node* first_reader(const Graph& graph, ValueId value) {
    const auto found =
        std::ranges::find_if(graph.nodes, [&](const Node& node) { return std::ranges::count(node.inputs, value) > 0; });
    return found != graph.nodes.end() ? &*found : nullptr;
}

template <class Kind>
const Kind* op_of(const Node* node) {
    return node != nullptr ? std::get_if<Kind>(&node->op) : nullptr;
}

float variance_scale(const Graph& graph, const Node& convolution) {
    const Node* next = first_reader(graph, convolution.output);
    if (op_of<BatchNorm>(next) != nullptr) return scale_before_norm;
    const auto* activate = op_of<Activate>(next);
    return activate == nullptr || activate->activation == Activation::logistic ? 1 : scale_before_rectifier;
}

/// Rectified inputs are mostly positive, so the sum of a filter's weights would decide its sign for every image, and a
/// narrow layer might start with all of its filters off.
void centre_filters(std::span<float> weights, int64_t columns) {
    if (columns < 4) return;  // centring so few weights would take most of their variance
    for (; !weights.empty(); weights = weights.subspan(columns)) {
        const std::span<float> filter = weights.first(columns);
        const float mean = std::accumulate(filter.begin(), filter.end(), 0.0F) / static_cast<float>(columns);
        for (float& weight : filter) weight -= mean;
    }
}

/// The arrays of the layer that writes a head's input, or a part of it.
struct Feeder {
    ParameterId bias = 0;
    std::optional<ParameterId> weights;  // none if a batch norm would undo their size
    bool logistic = false;
};

const Node* writer_of(const Graph& graph, ValueId value) {
    const auto found = std::ranges::find(graph.nodes, value, &Node::output);
    return found != graph.nodes.end() ? &*found : nullptr;
}

std::optional<Feeder> feeder_of(const Graph& graph, ValueId value) {
    const Node* node = writer_of(graph, value);
    const auto* activate = op_of<Activate>(node);
    const bool logistic = activate != nullptr && activate->activation == Activation::logistic;
    if (logistic) node = writer_of(graph, node->inputs[0]);
    if (const auto* norm = op_of<BatchNorm>(node)) return Feeder{.bias = norm->bias, .logistic = logistic};
    const auto* convolution = op_of<Convolution>(node);
    if (convolution == nullptr || !convolution->bias) return {};
    return Feeder{*convolution->bias, convolution->weights, logistic};
}

/// What a head's input should be before any training, and the layer whose bias makes it so.
struct HeadPrior {
    Feeder feeder;
    std::vector<float> values;
};

std::vector<HeadPrior> head_priors(const Graph& graph) {
    std::vector<HeadPrior> all;
    for (const Head& head : graph.heads) {
        for (auto& [value, biases] : initial_biases(head)) {
            if (const std::optional<Feeder> feeder = feeder_of(graph, value))
                all.push_back({*feeder, std::move(biases)});
        }
    }
    return all;
}

void set_prior(const HeadPrior& wanted, std::span<float> bias) {
    // A head with a flat input may follow a convolution, which has no bias for each of the head's entries.
    if (wanted.values.size() != bias.size()) return;
    std::ranges::transform(wanted.values, bias.begin(), [&](float value) {
        return wanted.feeder.logistic ? heads::logit(std::clamp(value, 0.03F, 0.9F)) : value;
    });
}

std::vector<float> variance_scales(const Graph& graph, std::span<const HeadPrior> priors) {
    std::vector<float> scales(graph.parameters.size());
    for (const Node& node : graph.nodes) {
        if (const auto* convolution = op_of<Convolution>(&node))
            scales[convolution->weights] = variance_scale(graph, node);
        if (const auto* local = op_of<LocalConvolution>(&node)) scales[local->weights] = variance_scale(graph, node);
    }
    for (const auto& [feeder, values] : priors) {
        if (feeder.weights) scales[*feeder.weights] = scale_before_head;
    }
    return scales;
}

/// A long run of 3x3 convolutions with no shortcuts hardly learns from random filters. So in a repeated [conv_block]
/// each starts as little more than the identity, which RepVGG has as a branch of its own.
void start_runs_as_identity(const Graph& graph, ParameterStore& store, Range layers) {
    std::map<int, std::vector<const Node*>> runs;
    for (const Node& node : graph.nodes) {
        const int layer = node.layers.front();
        if (op_of<Convolution>(&node) != nullptr && layers.contains(layer) && graph.layers[layer].kind == "conv_block")
            runs[layer].push_back(&node);
    }
    for (const auto& [layer, run] : runs) {
        for (const Node* node : run) {
            const auto& op = std::get<Convolution>(node->op);
            if (run.size() == 1 || op.groups > 1 || graph.shape(node->inputs[0]) != graph.shape(node->output)) continue;
            // Adam moves every weight alike, so a longer filter would lose its identity sooner.
            const int64_t columns = graph.parameters[op.weights].columns;
            const float centre = 0.2F * std::sqrt(static_cast<float>(columns));
            for (int64_t filter = 0; filter < op.filters; ++filter)
                store.array(op.weights)[filter * columns + filter * op.window.taps() + op.window.taps() / 2] += centre;
        }
    }
}

}  // namespace

void initialise(const Graph& graph, ParameterStore& store, Range layers, uint64_t seed) {
    const std::vector<HeadPrior> priors = head_priors(graph);
    const std::vector<float> scales = variance_scales(graph, priors);
    Random seeds(seed);
    for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) {
        const ParameterSpec& spec = graph.parameters[id];
        Random random(seeds.bits());
        if (!layers.contains(spec.layer)) continue;
        if (spec.role != ParameterRole::weights) {
            const bool is_factor = spec.role == ParameterRole::scale || spec.role == ParameterRole::variance;
            std::ranges::fill(store.array(id), is_factor ? 1.0F : 0.0F);
            continue;
        }
        const LayerTraining& layer = graph.layers[spec.layer].training;
        const float radius =
            scales[id] > 0 ? std::sqrt(3 * scales[id] / static_cast<float>(spec.columns)) : layer.initial_radius;
        for (float& value : store.array(id)) value = layer.initial_mean + random.uniform(-radius, radius);
        const bool sees_image = spec.layer == graph.parameters.front().layer;
        if (scales[id] == scale_before_rectifier && !sees_image) centre_filters(store.array(id), spec.columns);
    }
    start_runs_as_identity(graph, store, layers);
    for (const HeadPrior& wanted : priors) {
        const ParameterId bias = wanted.feeder.bias;
        if (layers.contains(graph.parameters[bias].layer)) set_prior(wanted, store.array(bias));
    }
}

}  // namespace dusknet
