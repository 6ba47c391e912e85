#include "int8/calibration/observer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace dusknet {
namespace {

Graph with_every_output(Graph graph) {
    graph.outputs.clear();
    for (const Node& node : graph.nodes) graph.outputs.push_back(node.output);
    return graph;
}

/// By channel, in arrays of their own so that the loops vectorise.
struct RunningStatistics {
    std::vector<float> lows;
    std::vector<float> highs;
    std::vector<float> sums;  // interleaved, by element; empty if not wanted

    void add(ConstView tensor) {
        const int channels = tensor.shape.channels;
        for (int64_t pixel = 0; pixel < tensor.shape.pixels(); ++pixel) {
            const float* values = tensor.data + pixel * tensor.pixel_stride;
            for (int channel = 0; channel < channels; ++channel) {
                const float value = values[channel * tensor.channel_stride];
                lows[channel] = std::min(lows[channel], value);
                highs[channel] = std::max(highs[channel], value);
            }
            if (sums.empty()) continue;
            float* sum = sums.data() + pixel * channels;
            for (int channel = 0; channel < channels; ++channel)
                sum[channel] += values[channel * tensor.channel_stride];
        }
    }

    /// min and max pass over a NaN, but the infinity that caused it shows in this or an earlier value.
    bool are_finite() const {
        const auto is_finite = [](float value) { return std::isfinite(value); };
        return std::ranges::all_of(lows, is_finite) && std::ranges::all_of(highs, is_finite) &&
               std::ranges::all_of(sums, is_finite);
    }
};

}  // namespace

Observer::Observer(Graph graph, const Parameters& parameters, PlanOptions options, CalibrationImages images)
    : session_(std::make_shared<const Plan>(with_every_output(std::move(graph)), parameters, std::move(options))),
      images_(images) {}

void Observer::watch(const std::function<void(ValueId, ConstView, int)>& look) {
    const std::vector<ValueId>& values = session_.plan().graph().outputs;
    for (int image = 0; image < std::ssize(images_); ++image) {
        images_[image].copy_to(session_.input(), session_.plan().graph().preprocessing.normalization);
        session_.forward();
        look(Graph::input, session_.input(), image);
        session_.thread_pool().for_each(static_cast<int>(values.size()), [&](int index, int /*worker*/) {
            look(values[index], session_.output(values[index]), image);
        });
    }
}

std::vector<Observation> Observer::observe() {
    const Graph& graph = session_.plan().graph();
    std::vector<RunningStatistics> seen;
    for (const TensorType& value : graph.values) {
        seen.push_back({std::vector<float>(value.shape.channels), std::vector<float>(value.shape.channels)});
    }
    for (const Node& node : graph.nodes) {
        if (!std::holds_alternative<Convolution>(node.op)) continue;
        seen[node.inputs[0]].sums.resize(graph.shape(node.inputs[0]).count());
    }
    watch([&](ValueId value, ConstView tensor, int /*image*/) { seen[value].add(tensor); });
    for (const Node& node : graph.nodes) {
        if (seen[node.output].are_finite()) continue;
        throw Error(fmt::format("layer {} gives values that are not finite", node.layers.front()),
                    "its training diverged, so use an earlier checkpoint");
    }

    std::vector<Observation> observations(seen.size());
    for (ValueId value = 0; value < std::ssize(seen); ++value) {
        const RunningStatistics statistics = std::move(seen[value]);
        Observation& observation = observations[value];
        for (size_t channel = 0; channel < statistics.lows.size(); ++channel) {
            observation.channels.push_back({statistics.lows[channel], statistics.highs[channel]});
        }
        if (statistics.sums.empty()) continue;
        observation.mean = Tensor(ConstView::nhwc(statistics.sums.data(), graph.shape(value)));
        for (float& sum : observation.mean.values) sum /= static_cast<float>(images_.size());
    }
    return observations;
}

}  // namespace dusknet
