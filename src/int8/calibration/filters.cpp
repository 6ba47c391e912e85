#include "int8/calibration/filters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/fold.h"

namespace dusknet {
namespace {

struct FloatFilters {
    int64_t size;  // of one
    std::vector<float> weights;
    std::vector<float> bias;
};

/// The first of the input channels that a filter reads.
int first_channel(const EqualizedConvolution& convolution, int filter) {
    const Convolution& op = convolution.op;
    return filter / (op.filters / op.groups) * (static_cast<int>(convolution.input_scales.size()) / op.groups);
}

FloatFilters fold_scales(const EqualizedConvolution& convolution) {
    const Convolution& op = convolution.op;
    const FoldedWeights folded(op, static_cast<int>(convolution.input_scales.size()), convolution.parameters);
    FloatFilters filters{folded.filter_size(), folded.read_all(), folded.bias()};
    const int taps = op.window.taps();
    float* weight = filters.weights.data();
    for (int filter = 0; filter < op.filters; ++filter) {
        const float* input_scales = convolution.input_scales.data() + first_channel(convolution, filter);
        filters.bias[filter] *= convolution.output_scales[filter];
        for (int channel = 0; channel < filters.size / taps; ++channel) {
            const float factor = convolution.output_scales[filter] / input_scales[channel];
            for (int tap = 0; tap < taps; ++tap) *weight++ *= factor;
        }
    }
    return filters;
}

/// [channel][tap]: the mean of what a weight meets over all output pixels, padding included.
std::vector<float> mean_patch(const EqualizedConvolution& convolution, const Tensor& mean_input) {
    const auto& [rows, columns] = convolution.op.window;
    const Shape input = mean_input.shape;
    const Shape output = slide_over(convolution.op.window, input, 1);
    std::vector<float> patch;
    for (int channel = 0; channel < input.channels; ++channel) {
        for (int tap = 0; tap < convolution.op.window.taps(); ++tap) {
            double sum = 0;
            for (int row = 0; row < output.height; ++row) {
                const int y = rows.start(row) + tap / columns.taps * rows.dilation;
                for (int column = 0; y >= 0 && y < input.height && column < output.width; ++column) {
                    const int x = columns.start(column) + tap % columns.taps * columns.dilation;
                    if (x >= 0 && x < input.width) sum += mean_input.view().at(channel, y, x);
                }
            }
            patch.push_back(static_cast<float>(sum / static_cast<double>(output.pixels())) *
                            convolution.input_scales[channel]);
        }
    }
    return patch;
}

float scale_of(std::span<const float> filter, float bias, QuantParams input_qparams) {
    constexpr float most_bias_steps = 1 << 29;  // integer hardware adds the bias to a sum of 32 bits
    constexpr float finest = 1e-12F;
    float largest = 0;
    for (const float weight : filter) largest = std::max(largest, std::abs(weight));
    return std::max({largest / INT8_MAX, std::abs(bias) / input_qparams.scale / most_bias_steps, finest});
}

template <class Value>
std::shared_ptr<const Int8Array> array_of(std::vector<Value> values, int64_t columns = 1) {
    const int64_t rows = std::ssize(values) / columns;
    return std::make_shared<const Int8Array>(Int8Array{rows, columns, std::move(values)});
}

}  // namespace

Int8Arrays float_filters(const EqualizedConvolution& convolution) {
    FloatFilters filters = fold_scales(convolution);
    return {array_of(std::move(filters.weights), filters.size), array_of(std::move(filters.bias))};
}

Int8Arrays byte_filters(const EqualizedConvolution& convolution, const Tensor& mean_input, QuantParams input_qparams) {
    auto [size, weights, bias] = fold_scales(convolution);
    const std::vector<float> patch = mean_patch(convolution, mean_input);
    std::vector<int8_t> bytes(weights.size());
    std::vector<float> scales(bias.size());
    for (int filter = 0; filter < convolution.op.filters; ++filter) {
        const std::span<const float> exact = std::span(weights).subspan(filter * size, size);
        const float* means = patch.data() + int64_t{first_channel(convolution, filter)} * convolution.op.window.taps();
        const float scale = scales[filter] = scale_of(exact, bias[filter], input_qparams);
        double shift = 0;
        for (int64_t index = 0; index < size; ++index) {
            const float steps = std::rint(exact[index] / scale);
            bytes[filter * size + index] = static_cast<int8_t>(steps);
            shift += (exact[index] - steps * scale) * means[index];
        }
        bias[filter] += static_cast<float>(shift);
    }
    return {array_of(std::move(bytes), size), array_of(std::move(scales)), array_of(std::move(bias))};
}

}  // namespace dusknet
