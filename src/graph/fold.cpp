#include "graph/fold.h"

#include <cmath>

namespace dusknet {

ChannelAffine fold(const BatchNorm& norm, int channels, const Parameters& parameters) {
    ChannelAffine affine{parameters.values(norm.scale, channels), parameters.values(norm.bias, channels)};
    const std::vector<float> means = parameters.values(norm.mean, channels);
    const std::vector<float> variances = parameters.values(norm.variance, channels);
    for (int channel = 0; channel < channels; ++channel) {
        const double factor = affine.factors[channel] / std::sqrt(double{variances[channel]} + BatchNorm::epsilon);
        affine.factors[channel] = static_cast<float>(factor);
        affine.offsets[channel] = static_cast<float>(affine.offsets[channel] - factor * means[channel]);
    }
    return affine;
}

ChannelAffine fold(const LayerNorm& norm, int channels, const Parameters& parameters) {
    return {norm.scale ? parameters.values(*norm.scale, channels) : std::vector<float>(channels, 1),
            norm.bias ? parameters.values(*norm.bias, channels) : std::vector<float>(channels)};
}

ChannelAffine fold(const Prelu& op, int channels, const Parameters& parameters) {
    return {op.slopes ? parameters.values(*op.slopes, channels) : std::vector<float>(channels, op.slope),
            std::vector<float>(channels)};
}

FoldedWeights::FoldedWeights(const Convolution& op, int input_channels, const Parameters& parameters)
    : parameters_(parameters),
      weights_(op.weights),
      filter_size_(int64_t{input_channels / op.groups} * op.window.taps()),
      affine_(op.folded_norm ? fold(*op.folded_norm, op.filters, parameters)
                             : ChannelAffine{std::vector<float>(op.filters, 1), std::vector<float>(op.filters)}) {
    if (op.bias) {
        const std::vector<float> bias = parameters.values(*op.bias, op.filters);
        for (int filter = 0; filter < op.filters; ++filter)
            affine_.offsets[filter] += affine_.factors[filter] * bias[filter];
    }
    if (op.weight_scales) {
        const std::vector<float> scales = parameters.values(*op.weight_scales, op.filters);
        for (int filter = 0; filter < op.filters; ++filter) affine_.factors[filter] *= scales[filter];
    }
}

void FoldedWeights::read_unscaled(Range filters, std::span<float> values) const {
    parameters_.read(weights_, filters.begin * filter_size_, values.first(filters.size() * filter_size_));
}

void FoldedWeights::read(Range filters, std::span<float> values) const {
    read_unscaled(filters, values);
    for (int index = 0; index < filters.size(); ++index) {
        const float factor = affine_.factors[filters.begin + index];
        for (float& weight : values.subspan(index * filter_size_, filter_size_)) weight *= factor;
    }
}

std::vector<float> FoldedWeights::read_all() const {
    const Range all{0, static_cast<int>(bias().size())};
    std::vector<float> values(all.size() * filter_size_);
    read(all, values);
    return values;
}

}  // namespace dusknet
