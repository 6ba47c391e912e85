#include "runtime/footprint.h"

#include <algorithm>
#include <utility>

#include "graph/fuse.h"
#include "int8/network.h"

namespace dusknet {
namespace {

/// How many bytes each kind of number takes.
struct Widths {
    int real = sizeof(float);
    std::vector<bool> byte_values;   // by value; empty if there are none
    std::vector<bool> byte_weights;  // by layer; likewise

    int of_value(ValueId value) const { return !byte_values.empty() && byte_values[value] ? 1 : real; }
};

int64_t weight_bytes_of(const Graph& graph, Node node, const Widths& widths) {
    if (const auto* convolution = std::get_if<FusedConvolution>(&node.op)) {
        const int64_t weights = graph.parameters[convolution->weights].count();
        const int64_t one_per_filter = int64_t{convolution->filters} * widths.real;  // a bias, or a scale
        const bool in_bytes = !widths.byte_weights.empty() && widths.byte_weights[node.layers.front()];
        return in_bytes ? weights + 2 * one_per_filter : weights * widths.real + one_per_filter;
    }
    int64_t count = 0;
    for (const ParameterId* id : float_arrays_of(node.op)) count += graph.parameters[*id].count();
    return count * widths.real;
}

Footprint footprint_of(const Graph& fused, std::string_view precision, const Widths& widths) {
    const auto bytes_of = [&](ValueId value) { return fused.shape(value).count() * widths.of_value(value); };
    Footprint footprint{std::string(precision)};
    std::vector<int> readers_left = fused.count_readers();
    int64_t alive = bytes_of(Graph::input);
    for (const Node& node : fused.nodes) {
        alive += bytes_of(node.output);
        const WorkingSet step{node.layers, alive, weight_bytes_of(fused, node, widths)};
        footprint.steps.push_back(step);
        footprint.weight_bytes += step.weight_bytes;
        footprint.peak_activation_bytes = std::max(footprint.peak_activation_bytes, alive);
        for (const ValueId input : node.inputs) alive -= --readers_left[input] == 0 ? bytes_of(input) : 0;
    }
    return footprint;
}

Widths int8_widths(const Graph& graph, const Int8Network* int8) {
    std::vector<bool> in_floats(graph.layers.size());
    Widths widths{.byte_weights = std::vector<bool>(graph.layers.size(), true)};
    for (size_t index = 0; int8 != nullptr && index < graph.layers.size(); ++index) {
        const Int8Layer& layer = int8->file().layers[index];
        in_floats[index] = layer.in_floats;
        widths.byte_weights[index] = std::ranges::any_of(layer.arrays, &Int8Array::has_bytes);
    }
    widths.byte_values = rounded_values(graph, in_floats, Rounding::between_kernels);
    widths.byte_values[Graph::input] = true;  // as a camera delivers it
    return widths;
}

std::vector<int> layers_over(const Footprint& footprint, int64_t budget) {
    std::vector<int> layers;
    for (const WorkingSet& step : footprint.steps) {
        if (step.bytes() > budget) layers.insert(layers.end(), step.layers.begin(), step.layers.end());
    }
    std::ranges::sort(layers);
    layers.erase(std::unique(layers.begin(), layers.end()), layers.end());
    return layers;
}

}  // namespace

std::vector<Footprint> footprints(const Model& model, Size size, std::optional<int64_t> budget) {
    const Graph graph = with_folded_norms(model.lower_in_floats(size));
    const Graph fused = fuse(graph);
    std::vector<Footprint> all{footprint_of(fused, "fp32", {}), footprint_of(fused, "fp16", {.real = 2}),
                               footprint_of(fused, "int8", int8_widths(graph, model.int8()))};
    for (Footprint& footprint : all) footprint.over_budget = layers_over(footprint, budget.value_or(INT64_MAX));
    return all;
}

}  // namespace dusknet
