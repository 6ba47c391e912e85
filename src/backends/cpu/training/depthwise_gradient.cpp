#include <algorithm>

#include "backends/cpu/pixels.h"
#include "backends/cpu/training/weight_gradient.h"

// The gradient of one filter for each channel, with the channels across a vector's lanes.

namespace dusknet::cpu {
namespace {

struct DepthwiseGradient {
    GradientSite site;
    VectorUnit unit;

    Window window = site.op.window;
    int channels = site.delta.channels;
    Range columns = window.x.covered_by({0, site.delta.width});
    ptrdiff_t row_size = ptrdiff_t{columns.size()} * channels;
    int band_rows =
        std::clamp(static_cast<int>(4 * Machine::level1_floats / row_size), 4, std::max(4, site.delta.height));
    ptrdiff_t sum_stride = round_up(channels, cache_line_floats);
    ptrdiff_t sums_size = window.taps() * sum_stride;

    GradientAlgorithm algorithm() const {
        const double vectors = static_cast<double>(site.images * site.delta.pixels()) * unit.vectors_for(channels);
        return {.name = "depthwise gradient " + unit.describe(1),
                .blocks = 1,
                .cycles = vectors * ((window.taps() + 3) * unit.cycles + 0.5),
                .ending_cycles = 2.0 * static_cast<double>(sums_size),
                .scratch_size = static_cast<size_t>(sums_size + window.y.covered_by({0, band_rows}).size() * row_size),
                .run = std::bind_front(&DepthwiseGradient::run, *this)};
    }

    void run(const GradientTask& task) const {
        float* const padded = task.scratch + sums_size;
        std::fill_n(task.scratch, sums_size, 0.0F);
        for (int image = task.images.begin; image < task.images.end; ++image) {
            for (int y = 0; y < site.delta.height; y += band_rows) {
                const Range rows{y, std::min(y + band_rows, site.delta.height)};
                copy_padded(task.operand(1, image), window.y.covered_by(rows), columns, padded);
                unit.training().depthwise_gradient(
                    {.delta = pixels_of(task.delta(image), y * site.delta.width),
                     .height = rows.size(),
                     .width = site.delta.width,
                     .channels = channels,
                     .input = {padded, window.y.stride * row_size, window.x.stride * channels},
                     .taps = {nullptr, window.y.dilation * row_size, window.x.dilation * channels},
                     .taps_y = window.y.taps,
                     .taps_x = window.x.taps,
                     .sums = {task.scratch, sum_stride}});
            }
        }
        add_by_channel(task.scratch, sum_stride, window.taps(), channels, task.gradient);
    }
};

}  // namespace

void propose_depthwise(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms) {
    if (site.group_channels() == 1 && site.group_filters() == 1)
        algorithms.push_back(DepthwiseGradient{site, unit}.algorithm());
}

}  // namespace dusknet::cpu
