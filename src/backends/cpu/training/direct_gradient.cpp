#include <algorithm>

#include "backends/cpu/pixels.h"
#include "backends/cpu/training/weight_gradient.h"

// The gradient of any convolution's weights, as the product of its deltas and its patches. Both are gathered a band of
// pixels at a time, and a band may span images: a connected layer has only one pixel in each.

namespace dusknet::cpu {
namespace {

struct DirectGradient {
    static constexpr int band = 96;
    static constexpr int most_filters = 128;
    static constexpr int most_columns = 320;

    GradientSite site;
    VectorUnit unit;

    int taps = site.op.window.taps();
    int filter_blocks = divide_up(site.group_filters(), most_filters);
    int block_filters = divide_up(site.group_filters(), filter_blocks);
    int block_channels =
        std::min(site.group_channels(), round_up(divide_up(most_columns / 2, taps), 2 * cache_line_floats));
    int channel_blocks = divide_up(site.group_channels(), block_channels);
    int blocks = site.op.groups * filter_blocks * channel_blocks;

    // The scratch has the sums, then a band's patches, then its deltas. Sums and patches are [tap][channel].
    ptrdiff_t patch_stride = staggered(taps * block_channels);
    ptrdiff_t delta_stride = staggered(block_filters);
    ptrdiff_t patches_offset = block_filters * patch_stride;
    ptrdiff_t deltas_offset = patches_offset + band * patch_stride;

    /// A 1x1 convolution's tensors serve as they are, unless their strides would crowd a band into few cache sets.
    bool reads_in_place = site.op.window == Window{} && site.delta.pixels() >= band / 2 &&
                          std::max<ptrdiff_t>(site.input.pixel_stride, site.delta.channels) < 256;

    GradientAlgorithm algorithm() const {
        const int columns = unit.vectors_for(taps * block_channels);
        const int panels = divide_up(columns, widest_panel(unit.registers()));
        const int vectors = divide_up(columns, panels);
        const int most_rows = OuterProductJob::most_rows(unit.registers(), vectors);
        const double multiplying = panels * unit.panel_cycles(block_filters, most_rows, vectors, band, 40) / band;
        const double gathering =
            reads_in_place ? 0
                           : 2 * unit.cycles * (columns + unit.vectors_for(block_filters)) + 2 * site.op.window.y.taps;
        return {.name = "direct gradient " + unit.describe(vectors),
                .blocks = blocks,
                .cycles = (multiplying + gathering) * blocks * site.images * static_cast<double>(site.delta.pixels()),
                .ending_cycles = static_cast<double>(site.delta.channels * site.filter_size()) * (taps > 1 ? 1.5 : 0.3),
                .scratch_size = static_cast<size_t>(deltas_offset + band * delta_stride),
                .run = std::bind_front(&DirectGradient::run, *this)};
    }

    void run(const GradientTask& task) const {
        const int group = task.block / (filter_blocks * channel_blocks);
        Range filters = share_of(site.group_filters(), filter_blocks, task.block / channel_blocks % filter_blocks);
        filters = {group * site.group_filters() + filters.begin, group * site.group_filters() + filters.end};
        const int first = task.block % channel_blocks * block_channels;
        const int channels = std::min(block_channels, site.group_channels() - first);
        float* const gradient = task.gradient + filters.begin * site.filter_size() + ptrdiff_t{first} * taps;

        // With one tap the sums have the gradient's own order.
        OuterProductJob job{
            .left = {task.scratch + deltas_offset, delta_stride},
            .right = {task.scratch + patches_offset, patch_stride},
            .rows = filters.size(),
            .columns = taps * channels,
            .sums = taps == 1 ? Pixels<float>{gradient, site.filter_size()} : Pixels<float>{task.scratch, patch_stride},
            .accumulates = taps == 1};
        for (int image = task.images.begin; image < task.images.end; ++image) {
            add_image(task.delta(image).channels(filters.begin, filters.size()),
                      task.input(image).channels(group * site.group_channels() + first, channels), job, task.scratch);
        }
        multiply(job);
        for (int row = 0; taps > 1 && row < filters.size(); ++row) {
            add_by_channel(task.scratch + row * patch_stride, channels, taps, channels,
                           gradient + row * site.filter_size());
        }
    }

private:
    /// Does the band that the job's depth counts, and starts the next.
    void multiply(OuterProductJob& job) const {
        if (job.depth == 0) return;
        unit.training().outer_product(job);
        job.depth = 0;
        job.accumulates = true;
    }

    void add_image(ConstView delta, ConstView input, OuterProductJob& job, float* scratch) const {
        const int pixels = static_cast<int>(delta.shape.pixels());
        const int width = delta.shape.width;
        for (int pixel = 0, count = 0; pixel < pixels; pixel += count) {
            count = std::min(band - job.depth, reads_in_place ? pixels - pixel : width - pixel % width);
            if (reads_in_place) {
                job.left = pixels_of(delta, pixel);
                job.right = pixels_of(input, pixel);
            } else {
                unit.kernels->copy({pixels_of(delta, pixel),
                                    {scratch + deltas_offset + job.depth * delta_stride, delta_stride},
                                    count,
                                    job.rows});
                gather_patches(input, pixel / width, {pixel % width, pixel % width + count},
                               scratch + patches_offset + job.depth * patch_stride);
            }
            job.depth += count;
            if (reads_in_place || job.depth == band) multiply(job);
        }
    }

    /// The patches of a run of outputs in row `y`.
    void gather_patches(ConstView input, int y, Range run, float* patches) const {
        const Slide& down = site.op.window.y;
        const Slide& across = site.op.window.x;
        const int channels = input.shape.channels;
        // Away from the edges, a row of taps on dense pixels is one copy.
        const bool joins = across.dilation == 1 && input.pixel_stride == channels;
        const Range joined =
            joins ? intersection(run, site.outputs_inside(0, across.taps - 1)) : Range{run.end, run.end};
        for (int tap_y = 0; tap_y < down.taps; ++tap_y, patches += across.taps * channels) {
            const int row = down.start(y) + tap_y * down.dilation;
            const bool has_row = Range{0, input.shape.height}.contains(row);
            const auto copy_taps = [&](Range outputs, int tap, int count) {
                const Range inside =
                    has_row ? intersection(outputs, site.outputs_inside(tap, tap + count - 1)) : Range{};
                const auto target = [&](int x) { return patches + (x - run.begin) * patch_stride + tap * channels; };
                for (int x = outputs.begin; x < outputs.end && inside != outputs; ++x) {
                    if (!inside.contains(x)) std::fill_n(target(x), count * channels, 0.0F);
                }
                if (inside.size() == 0) return;
                unit.kernels->copy({{input.pixel(row, across.start(inside.begin) + tap * across.dilation),
                                     across.stride * input.pixel_stride},
                                    {target(inside.begin), patch_stride},
                                    inside.size(),
                                    count * channels});
            };
            copy_taps(joined, 0, across.taps);
            for (const Range edge : {Range{run.begin, std::min(joined.begin, run.end)}, Range{joined.end, run.end}}) {
                for (int tap = 0; edge.size() > 0 && tap < across.taps; ++tap) copy_taps(edge, tap, 1);
            }
        }
    }
};

}  // namespace

void propose_direct(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms) {
    algorithms.push_back(DirectGradient{site, unit}.algorithm());
}

}  // namespace dusknet::cpu
