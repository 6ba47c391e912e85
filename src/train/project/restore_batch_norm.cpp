#include "train/project/restore_batch_norm.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "runtime/session.h"

namespace dusknet {
namespace {

/// Of each channel of a convolution's output.
struct ChannelSums {
    ValueId value = 0;
    std::vector<double> plain;
    std::vector<double> squared;
    double count = 0;

    void add(ConstView output) {
        const auto [channels, height, width] = output.shape;
        plain.resize(channels);
        squared.resize(channels);
        for (int64_t pixel = 0; pixel < output.shape.pixels(); ++pixel) {
            const float* const values = output.data + pixel * output.pixel_stride;
            for (int channel = 0; channel < channels; ++channel) {
                const double each = values[channel * output.channel_stride];
                plain[channel] += each;
                squared[channel] += each * each;
            }
        }
        count += static_cast<double>(output.shape.pixels());
    }

    double mean(int64_t channel) const { return plain[channel] / count; }
    double variance(int64_t channel) const {
        return std::max(squared[channel] / count - mean(channel) * mean(channel), 0.0);
    }
};

/// By layer.
std::map<int, ChannelSums> measure_convolutions(Graph graph, const Parameters& parameters, const Sampler& sampler,
                                                int threads) {
    constexpr int images = 64;
    std::map<int, ChannelSums> sums;
    for (const int layer : layers_with_folded_norm(graph)) sums[layer] = {};
    for (const Node& node : graph.nodes) {
        if (!std::holds_alternative<Convolution>(node.op) || !sums.contains(node.layers.front())) continue;
        sums[node.layers.front()].value = node.output;
        graph.outputs.push_back(node.output);
    }

    Session session(std::make_shared<const Plan>(std::move(graph), parameters, PlanOptions{.threads = threads}));
    std::vector<float> pixels(session.plan().input().count());
    const View sample = View::nhwc(pixels.data(), session.plan().input());
    for (int image = 0; image < images; ++image) {
        sampler.draw(image, sample);
        copy(sample, session.input());
        session.forward();
        for (auto& [layer, of_layer] : sums) of_layer.add(session.output(of_layer.value));
    }
    return sums;
}

/// Folding has left filters of very different lengths, which one learning rate would not suit. So each gets a length of
/// 1, and its batch norm makes up for that.
void unfold(int layer, const ChannelSums& sums, ParameterStore& store) {
    const auto array = [&](ParameterRole role) {
        const auto is_it = [&](const ParameterSpec& spec) { return spec.layer == layer && spec.role == role; };
        return store.array(
            static_cast<ParameterId>(std::ranges::find_if(store.specs(), is_it) - store.specs().begin()));
    };
    const std::span<float> weights = array(ParameterRole::weights);
    const std::span<float> biases = array(ParameterRole::bias);
    const std::span<float> scales = array(ParameterRole::scale);
    const std::span<float> means = array(ParameterRole::mean);
    const std::span<float> variances = array(ParameterRole::variance);
    const int64_t columns = std::ssize(weights) / std::ssize(biases);
    for (int64_t row = 0; row < std::ssize(biases); ++row) {
        constexpr double shortest = 1e-4;  // a filter that training has switched off would only give rounding errors
        const std::span<float> filter = weights.subspan(row * columns, columns);
        const double length =
            std::max(std::sqrt(std::inner_product(filter.begin(), filter.end(), filter.begin(), 0.0)), shortest);
        for (float& weight : filter) weight = static_cast<float>(weight / length);

        const double variance = sums.variance(row) / (length * length);
        means[row] = static_cast<float>((sums.mean(row) - biases[row]) / length);
        variances[row] = static_cast<float>(variance);
        scales[row] = static_cast<float>(length * std::sqrt(variance + BatchNorm::epsilon));
        biases[row] = static_cast<float>(sums.mean(row));
    }
}

}  // namespace

std::vector<int> layers_with_folded_norm(const Graph& graph) {
    std::vector<int> layers;
    std::vector<bool> feeds_convolution(graph.values.size());
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        const int layer = node->layers.front();
        const auto* convolution = std::get_if<Convolution>(&node->op);
        if (convolution != nullptr && graph.layers[layer].kind == "convolutional") {
            if (!convolution->bias) return {};
            if (feeds_convolution[node->output] && graph.shape(node->output).pixels() > 1) layers.push_back(layer);
        }
        if (convolution == nullptr && !feeds_convolution[node->output]) continue;
        for (const ValueId input : node->inputs) feeds_convolution[input] = true;
    }
    return layers;
}

void restore_batch_norm(Graph folded, const Parameters& parameters, const Sampler& sampler, int threads,
                        ParameterStore& store) {
    ParameterId id = 0;
    for (ParameterId source = 0; source < std::ssize(folded.parameters); ++source) {
        while (store.specs().at(id) != folded.parameters[source]) ++id;
        parameters.read(source, 0, store.array(id++));
    }
    for (const auto& [layer, sums] : measure_convolutions(std::move(folded), parameters, sampler, threads))
        unfold(layer, sums, store);
}

}  // namespace dusknet
