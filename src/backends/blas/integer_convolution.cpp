#include "backends/blas/integer_convolution.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "backends/plain/kernels.h"
#include "graph/fold.h"

namespace dusknet::blas {

Kernel integer_convolution_kernel(const Convolution& op, QuantParams qparams, const Operands& operands) {
    static constexpr int longest_band = 128;
    const int channels = operands.inputs[0].shape.channels;
    const int group_channels = channels / op.groups;
    const int group_filters = op.filters / op.groups;
    const ptrdiff_t depth = ptrdiff_t{group_channels} * op.window.taps();
    const int pixels = static_cast<int>(operands.output.shape.pixels());
    const int bands = divide_up(pixels, longest_band);
    const ptrdiff_t weights_offset = ptrdiff_t{2} * op.filters;  // after the scales and the biases

    const auto run = [=](const Call& call) {
        call.thread_pool.for_each(op.groups * bands, [&](int task, int worker) {
            const auto* packed = call.weights_as<float>();
            const int group = task / bands;
            const Range band = share_of(pixels, bands, task % bands);
            float* patches = call.scratch(worker);
            im2col(call.input(0).channels(group * group_channels, group_channels), op.window, band, patches);
            for (float& value : std::span(patches, depth * band.size())) value = qparams.steps_to(value);

            for (int filter = group * group_filters; filter < (group + 1) * group_filters; ++filter) {
                std::array<double, longest_band> sums{};  // whole numbers, which a double holds exactly
                for (ptrdiff_t i = 0; i < depth; ++i) {
                    const float weight = packed[weights_offset + filter * depth + i];
                    for (int pixel = 0; pixel < band.size(); ++pixel) {
                        sums[pixel] += weight * patches[i * band.size() + pixel];
                    }
                }
                const double scale = double{qparams.scale} * packed[filter];
                const float bias = packed[op.filters + filter];
                std::transform(sums.begin(), sums.begin() + band.size(),
                               &call.output.floats().at(filter, 0, 0) + band.begin,
                               [&](double sum) { return static_cast<float>(sum * scale + bias); });
            }
        });
    };
    const auto pack = [=](const Parameters& parameters, void* area, ThreadPool& /*thread_pool*/) {
        auto* const packed = static_cast<float*>(area);
        const FoldedWeights weights(op, channels, parameters);
        std::ranges::copy(weights.factors(), packed);
        std::ranges::copy(weights.bias(), packed + op.filters);
        weights.read_unscaled({0, op.filters}, std::span(packed + weights_offset, op.filters * depth));
    };
    return {"im2col+integer sums", run, static_cast<size_t>(weights_offset + op.filters * depth), pack,
            static_cast<size_t>(depth * longest_band)};
}

}  // namespace dusknet::blas
