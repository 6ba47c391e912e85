#include "int8/calibration/ranges.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/disjoint_sets.h"
#include "int8/calibration/histogram.h"
#include "int8/network.h"

namespace dusknet {
namespace {

constexpr float grid_steps = QuantParams::highest_byte;

/// For each value, the one that stands for all that share its grid.
std::vector<ValueId> qparams_owners(const Graph& graph) {
    DisjointSets sets(graph.values.size());
    for (const Node& node : graph.nodes) {
        if (!only_moves_values(node.op)) continue;
        for (const ValueId input : node.inputs) sets.join(input, node.output);
    }
    std::vector<ValueId> owners(graph.values.size());
    for (ValueId value = 0; value < std::ssize(owners); ++value) owners[value] = static_cast<ValueId>(sets.find(value));
    return owners;
}

/// The ranges of the image, and of values that only move or scale it. These hold whatever the calibration saw.
std::map<ValueId, Interval> pixel_spans(const Graph& graph) {
    std::map<ValueId, Interval> spans;
    const auto& [blue_first, mean, deviation] = graph.preprocessing.normalization;
    for (size_t channel = 0; channel < mean.size(); ++channel) {
        spans[Graph::input].cover(
            {-mean[channel] / deviation[channel], (UINT8_MAX - mean[channel]) / deviation[channel]});
    }
    for (const Node& node : graph.nodes) {
        if (node.inputs.size() != 1 || !spans.contains(node.inputs[0])) continue;
        const Interval input = spans[node.inputs[0]];
        if (only_moves_values(node.op)) spans[node.output] = input;
        if (const auto* affine = std::get_if<Affine>(&node.op)) {
            const auto end = [&](float x) { return x * affine->factor + affine->offset; };
            spans[node.output].cover({end(input.low), end(input.low)});
            spans[node.output].cover({end(input.high), end(input.high)});
        }
    }
    return spans;
}

/// For each value, the activation that is its only reader, if it shares its grid with no other value. Otherwise linear.
std::vector<Activation> following_activations(const Graph& graph, const std::vector<ValueId>& owners) {
    std::vector<Activation> activations(owners.size(), Activation::linear);
    const std::vector<int> readers = graph.count_readers();
    for (const Node& node : graph.nodes) {
        const auto* activate = std::get_if<Activate>(&node.op);
        if (activate == nullptr) continue;
        const ValueId input = node.inputs[0];
        if (readers[input] <= 1 && std::ranges::count(owners, owners[input]) == 1)
            activations[input] = activate->activation;
    }
    return activations;
}

}  // namespace

// Zero must lie on the grid, so a span on both sides of it leaves one step to spare.
QuantParams choose_qparams(Interval span) {
    const float steps = span.low < 0 && span.high > 0 ? grid_steps - 1 : grid_steps;
    const float scale = span.length() / steps;
    return {scale, static_cast<int>(std::min(std::ceil(-span.low / scale), grid_steps))};
}

std::vector<Interval> shared_spans(const Graph& graph, const std::vector<Observation>& observations,
                                   const ScaleExponents& exponents) {
    const std::vector<ValueId> owners = qparams_owners(graph);
    std::vector<Interval> by_owner(owners.size());
    for (const auto& [value, span] : pixel_spans(graph)) by_owner[owners[value]].cover(span);
    for (size_t value = 0; value < owners.size(); ++value) {
        for (size_t channel = 0; channel < observations[value].channels.size(); ++channel) {
            const float factor = channel_scale(exponents[value][channel]);
            by_owner[owners[value]].cover(observations[value].channels[channel].times(factor));
        }
    }
    std::vector<Interval> spans(owners.size());
    std::ranges::transform(owners, spans.begin(), [&](ValueId owner) { return by_owner[owner]; });
    return spans;
}

std::vector<QuantParams> choose_ranges(const Graph& graph, Observer& observer,
                                       const std::vector<Observation>& observations, const ScaleExponents& exponents) {
    const std::vector<Interval> spans = shared_spans(graph, observations, exponents);
    std::vector<Histogram> histograms(spans.begin(), spans.end());
    std::vector<std::vector<float>> factors(exponents.size());
    std::ranges::transform(exponents, factors.begin(), channel_scales);
    observer.watch([&](ValueId value, ConstView tensor, int image) {
        histograms[value].add(tensor, factors[value], image, observer.image_count());
    });

    const std::vector<ValueId> owners = qparams_owners(graph);
    for (ValueId value = 0; value < std::ssize(owners); ++value) {
        if (owners[value] != value) histograms[owners[value]].merge(histograms[value]);
    }
    const std::vector<Activation> next = following_activations(graph, owners);
    std::vector<Interval> intervals(owners.size());
    for (ValueId value = 0; value < std::ssize(owners); ++value) {
        if (owners[value] == value) intervals[value] = histograms[value].best_interval(next[value]);
    }
    for (const auto& [value, span] : pixel_spans(graph)) intervals[owners[value]].cover(span);
    std::vector<QuantParams> all_qparams(owners.size());
    std::ranges::transform(owners, all_qparams.begin(),
                           [&](ValueId owner) { return choose_qparams(intervals[owner]); });
    return all_qparams;
}

}  // namespace dusknet
