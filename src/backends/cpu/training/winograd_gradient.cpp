#include <fmt/core.h>

#include <algorithm>

#include "backends/cpu/training/weight_gradient.h"

// The gradient of the weights by Winograd's algorithm. It has the three steps of the forward pass, with filters and
// outputs in each other's roles: a tile of deltas is evaluated as a filter would be, and the taps are interpolated. The
// products are summed over all tiles of all images first, so the last step is done only once.

namespace dusknet::cpu {
namespace {

struct WinogradGradient {
    static constexpr int most_band_tiles = 48;
    /// The most filters, and channels, of a block. Larger ones would repeat fewer transforms, but outgrow the cache.
    static constexpr int block_side = 64;

    GradientSite site;
    VectorUnit unit;
    int side;  // of a tile of deltas

    int taps = site.op.window.x.taps;
    int line_points = side + taps - 1;
    int points = line_points * line_points;
    int tiles_x = divide_up(site.delta.width, side);
    int image_tiles = tiles_x * divide_up(site.delta.height, side);

    int filter_blocks = divide_up(site.delta.channels, block_side);
    int channel_blocks = divide_up(site.input.shape.channels, block_side);
    int block_filters = round_up(divide_up(site.delta.channels, filter_blocks), unit.lanes());
    int block_channels = round_up(divide_up(site.input.shape.channels, channel_blocks), unit.lanes());

    // The scratch has, for each point, the sums, a band's inputs and its deltas; then a bias of zeros, and one filter.
    ptrdiff_t sum_stride = staggered(block_filters * block_channels);
    ptrdiff_t input_stride = staggered(most_band_tiles * block_channels);
    ptrdiff_t delta_stride = staggered(most_band_tiles * block_filters);
    ptrdiff_t inputs_offset = points * sum_stride;
    ptrdiff_t deltas_offset = inputs_offset + points * input_stride;
    ptrdiff_t zeros_offset = deltas_offset + points * delta_stride;
    ptrdiff_t filter_offset = zeros_offset + block_channels;

    GradientAlgorithm algorithm() const {
        const int columns = unit.vectors_for(block_channels);
        const int panels = divide_up(columns, widest_panel(unit.registers()));
        const int vectors = divide_up(columns, panels);
        const int most_rows = OuterProductJob::most_rows(unit.registers(), vectors);
        const double multiplying =
            panels * unit.panel_cycles(block_filters, most_rows, vectors, most_band_tiles, 80) / most_band_tiles;
        const double transforming = (15 * columns + 10 * unit.vectors_for(block_filters)) * unit.cycles + 3;
        const int blocks = filter_blocks * channel_blocks;
        return {.name = fmt::format("winograd gradient F({},{}) {}", taps, side, unit.describe(vectors)),
                .blocks = blocks,
                .cycles = (multiplying + transforming) * blocks * site.images * image_tiles * points,
                .ending_cycles = 1.0 * blocks * block_filters *
                                 (12 * points * columns * unit.cycles + 1.5 * taps * taps * block_channels),
                .scratch_size = static_cast<size_t>(filter_offset + taps * taps * block_channels),
                .run = std::bind_front(&WinogradGradient::run, *this)};
    }

    void run(const GradientTask& task) const {
        const auto part = [](int index, int size, int all) {
            return intersection({index * size, (index + 1) * size}, {0, all});
        };
        const Range filters = part(task.block / channel_blocks, block_filters, site.delta.channels);
        const Range channels = part(task.block % channel_blocks, block_channels, site.input.shape.channels);
        const int tiles = task.images.size() * image_tiles;
        const int bands = divide_up(tiles, most_band_tiles);
        for (int band = 0; band < bands; ++band) {
            const Range run = share_of(tiles, bands, band);
            for (int tile = run.begin; tile < run.end; ++tile) {
                const int image = task.images.begin + tile / image_tiles;
                evaluate(task.delta(image).channels(filters.begin, filters.size()),
                         task.input(image).channels(channels.begin, channels.size()), tile % image_tiles,
                         tile - run.begin, task.scratch);
            }
            for (int point = 0; point < points; ++point) {
                unit.training().outer_product(
                    {.left = {task.scratch + deltas_offset + point * delta_stride, block_filters},
                     .right = {task.scratch + inputs_offset + point * input_stride, block_channels},
                     .rows = filters.size(),
                     .columns = channels.size(),
                     .depth = run.size(),
                     .sums = {task.scratch + point * sum_stride, block_channels},
                     .accumulates = band > 0});
            }
        }
        interpolate(filters, channels, task);
    }

private:
    /// Makes a tile of one image number `slot` of the band.
    void evaluate(ConstView delta, ConstView input, int tile, int slot, float* scratch) const {
        const auto job_for = [&](ConstView from, int top, int left, float* to, ptrdiff_t point_stride) {
            const auto inside = [&](int start, int extent) {
                return intersection({0, line_points}, {-start, extent - start});
            };
            const PointGrid<const float> corner{from.pixel(top, left), from.shape.width * from.pixel_stride,
                                                from.pixel_stride};
            return InputTransformJob{.input = corner.as_bytes(),
                                     .rows = inside(top, from.shape.height),
                                     .columns = inside(left, from.shape.width),
                                     .points_y = line_points,
                                     .points_x = line_points,
                                     .words = from.shape.channels,
                                     .output = {reinterpret_cast<Word*>(to), line_points * point_stride, point_stride},
                                     .vector_stride = unit.lanes()};
        };
        const int y = tile / tiles_x * side;
        const int x = tile % tiles_x * side;
        unit.kernels->transform_input(job_for(input, site.op.window.y.start(y), site.op.window.x.start(x),
                                              scratch + inputs_offset + slot * block_channels, input_stride));
        unit.training().transform_deltas(
            job_for(delta, y, x, scratch + deltas_offset + slot * block_filters, delta_stride), side);
    }

    void interpolate(Range filters, Range channels, const GradientTask& task) const {
        float* const filter = task.scratch + filter_offset;
        std::fill_n(task.scratch + zeros_offset, block_channels, 0.0F);
        for (int row = 0; row < filters.size(); ++row) {
            unit.kernels->transform_output(
                {.sums = {task.scratch + row * block_channels, line_points * sum_stride, sum_stride},
                 .points_y = line_points,
                 .points_x = line_points,
                 .taps = side,
                 .bias = task.scratch + zeros_offset,
                 .pool = 1,
                 .rows = {0, taps},
                 .to = {{filter, block_channels}, channels.size()},
                 .output_width = taps});
            add_by_channel(filter, block_channels, taps * taps, channels.size(),
                           task.gradient + (filters.begin + row) * site.filter_size() + channels.begin * taps * taps);
        }
    }
};

}  // namespace

void propose_winograd(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms) {
    const auto& [y, x] = site.op.window;
    if (site.op.groups > 1 || y.taps != x.taps || x.taps == 1 || y.stride * x.stride * y.dilation * x.dilation > 1)
        return;
    for (int side = 2; side + x.taps - 1 <= max_winograd_points; ++side) {
        algorithms.push_back(WinogradGradient{site, unit, side}.algorithm());
    }
}

}  // namespace dusknet::cpu
