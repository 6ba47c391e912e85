#include <algorithm>

#include "backends/cpu/pixels.h"
#include "backends/cpu/training/weight_gradient.h"

// The gradient of the weights of a convolution that a max pool follows. Only the winner of each window has a delta, so
// after a 4x4 pool this is a sixteenth of the work.

namespace dusknet::cpu {
namespace {

struct WinnerGradient {
    GradientSite site;
    VectorUnit unit;
    Window pool;

    Window window = site.op.window;
    int channels = site.input.shape.channels;
    Shape convolved = slide_over(window, site.input.shape, site.delta.channels);
    int run_size = window.x.taps * channels;
    ptrdiff_t sum_stride = round_up(run_size, unit.lanes());
    int strip_rows = window.y.covered_by({0, pool.y.taps}).size();

    /// Each filter reads a strip of the input in turn, so that should fit in the first-level cache.
    int strips = divide_up(site.delta.width, std::max(8, Machine::level1_floats * 5 / 8 /
                                                             (strip_rows * pool.x.taps * window.x.stride * channels)));
    int strip_pixels = divide_up(site.delta.width, strips);

    // The scratch has the sums, then the offsets of the patches, then the strip.
    ptrdiff_t offsets_offset = round_up<ptrdiff_t>(site.delta.channels * window.y.taps * sum_stride, cache_line_floats);
    ptrdiff_t strip_offset = offsets_offset + strip_pixels * winner_marks;

    GradientAlgorithm algorithm() const {
        const int strip_columns = window.x.covered_by({0, strip_pixels * pool.x.taps}).size();
        const double loads = 1.5 * window.y.taps * unit.vectors_for(run_size);  // many straddle two cache lines
        return {.name = "winner gradient " + unit.describe(unit.vectors_for(run_size)),
                .blocks = 1,
                .cycles = static_cast<double>(site.images * site.delta.count()) * (loads * unit.cycles + 2),
                .ending_cycles = 2.0 * static_cast<double>(offsets_offset),
                .scratch_size = static_cast<size_t>(strip_offset + ptrdiff_t{strip_rows} * strip_columns * channels),
                .run = std::bind_front(&WinnerGradient::run, *this)};
    }

    void run(const GradientTask& task) const {
        std::fill_n(task.scratch, offsets_offset, 0.0F);
        for (int image = task.images.begin; image < task.images.end; ++image) {
            for (int strip = 0; strip < site.delta.height * strips; ++strip) {
                add_strip(task, image, strip / strips, share_of(site.delta.width, strips, strip % strips));
            }
        }
        const float* sums = task.scratch;
        for (int filter = 0; filter < site.delta.channels; ++filter) {
            float* const gradient = task.gradient + filter * site.filter_size();
            for (int y = 0; y < window.y.taps; ++y, sums += sum_stride) {
                for (int i = 0; i < run_size; ++i)
                    gradient[i % channels * window.taps() + y * window.x.taps + i / channels] += sums[i];
            }
        }
    }

private:
    void add_strip(const GradientTask& task, int image, int y, Range pixels) const {
        const Range rows = pool.y.reach({y, y + 1}, convolved.height);
        const Range columns = pool.x.reach(pixels, convolved.width);
        const Range input_columns = window.x.covered_by(columns);
        const int row_size = input_columns.size() * channels;
        copy_padded(task.operand(1, image), window.y.covered_by(rows), input_columns, task.scratch + strip_offset);

        // A window that hangs over the edge has taken the edge pixel again, under another mark.
        auto* const offsets = reinterpret_cast<int32_t*>(task.scratch + offsets_offset);
        std::fill_n(offsets, pixels.size() * winner_marks, 0);
        for (int x = pixels.begin; x < pixels.end; ++x) {
            int32_t* offset = offsets + (x - pixels.begin) * winner_marks;
            for (int down = 0; down < pool.y.taps; ++down) {
                const int row = std::clamp(pool.y.start(y) + down, rows.begin, rows.end - 1) - rows.begin;
                for (int across = 0; across < pool.x.taps; ++across) {
                    const int column =
                        std::clamp(pool.x.start(x) + across, columns.begin, columns.end - 1) - columns.begin;
                    *offset++ = row * window.y.stride * row_size + column * window.x.stride * channels;
                }
            }
        }
        const int first = y * site.delta.width + pixels.begin;
        unit.training().winner_gradient({.delta = pixels_of(task.delta(image), first),
                                         .marked = pixels_of(ConstView(task.operand(2, image).floats()), first),
                                         .pixels = pixels.size(),
                                         .filters = site.delta.channels,
                                         .input = task.scratch + strip_offset,
                                         .patch_offsets = offsets,
                                         .row_stride = window.y.dilation * row_size,
                                         .rows = window.y.taps,
                                         .run = run_size,
                                         .sums = task.scratch});
    }
};

}  // namespace

void propose_winners(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms) {
    algorithms.push_back(WinnerGradient{site, unit, *site.op.max_pool}.algorithm());
}

}  // namespace dusknet::cpu
