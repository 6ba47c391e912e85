#include "int8/calibration/mixed_precision.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace dusknet {
namespace {

struct FloatCandidate {
    int layer = 0;
    double work = 0;  // as shares of the network's
    double weights = 0;
    double harm = 0;  // the squared drift that it causes alone, which roughly adds up over the layers
};

std::vector<FloatCandidate> ranked_candidates(const Graph& graph, const DriftOf& drift) {
    const double flops = graph.flops();
    const auto parameters = static_cast<double>(graph.parameter_count());
    std::vector<FloatCandidate> candidates;
    for (const Node& node : graph.nodes) {
        const auto* convolution = std::get_if<Convolution>(&node.op);
        if (convolution == nullptr) continue;
        const int layer = node.layers.front();
        if (candidates.empty() || candidates.back().layer != layer) candidates.push_back({layer});
        candidates.back().work += graph.flops(node) / flops;
        candidates.back().weights += static_cast<double>(graph.parameters[convolution->weights].count()) / parameters;
    }

    constexpr double most_flops = 2e12;
    const auto count = static_cast<double>(candidates.size());
    // Each trial runs the whole network, so in a very deep one neighbours share a trial.
    constexpr int most_trials = 256;
    const size_t together = std::max(1, divide_up(static_cast<int>(candidates.size()), most_trials));
    const auto images =
        static_cast<size_t>(std::clamp(most_flops / flops / std::min<double>(count, most_trials), 2.0, 16.0));
    for (size_t first = 0; first < candidates.size(); first += together) {
        const auto tried = std::span(candidates).subspan(first, std::min(together, candidates.size() - first));
        LayerPrecisions alone(graph.layers.size(), LayerPrecision::fp32);
        for (const FloatCandidate& candidate : tried) alone[candidate.layer] = LayerPrecision::int8;
        const double harm = std::pow(drift(alone, images), 2) / static_cast<double>(tried.size());
        for (FloatCandidate& candidate : tried) candidate.harm = harm;
    }
    // The last term is a fixed cost: in floats, even a layer with little work moves four times the bytes.
    const auto worth = [&](const FloatCandidate& c) { return c.harm / (c.work + c.weights + 1 / count); };
    std::ranges::stable_sort(candidates, std::greater(), worth);
    return candidates;
}

}  // namespace

LayerPrecisions cheapest_precisions(const Graph& graph, double tolerance, const DriftOf& drift) {
    const std::vector<FloatCandidate> candidates = ranked_candidates(graph, drift);
    const auto with_floats_before = [&](const FloatCandidate* end) {
        LayerPrecisions precisions(graph.layers.size(), LayerPrecision::int8);
        for (const FloatCandidate& in_floats : std::span(candidates.data(), end)) {
            precisions[in_floats.layer] = LayerPrecision::fp32;
        }
        return precisions;
    };
    const auto kept = std::ranges::partition_point(candidates, [&](const FloatCandidate& first_kept) {
        return drift(with_floats_before(&first_kept), SIZE_MAX) > tolerance;
    });
    LayerPrecisions precisions = with_floats_before(std::to_address(kept));

    // Usually only a layer's input suffers from rounding. Its weights can then stay in bytes, for a smaller file.
    constexpr double small_share = 0.005;
    for (const FloatCandidate& in_floats : std::span(candidates.begin(), kept)) {
        if (in_floats.weights < small_share) continue;
        precisions[in_floats.layer] = LayerPrecision::int8_weights;
        if (drift(precisions, SIZE_MAX) > tolerance) precisions[in_floats.layer] = LayerPrecision::fp32;
    }
    return precisions;
}

}  // namespace dusknet
