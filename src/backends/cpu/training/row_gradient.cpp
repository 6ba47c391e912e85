#include <algorithm>

#include "backends/cpu/pixels.h"
#include "backends/cpu/training/weight_gradient.h"

// The gradient of a small layer's weights, straight from its input. In a dense image the taps of one row of the window
// lie side by side, so a row of outputs is one product for each row of taps. With few channels that wastes lanes, but
// costs less than gathering the patches, whose copies are as narrow.

namespace dusknet::cpu {
namespace {

struct RowGradient {
    GradientSite site;
    VectorUnit unit;

    Window window = site.op.window;
    int channels = site.input.shape.channels;
    int filters = site.delta.channels;
    ptrdiff_t sum_stride = staggered(site.filter_size() + cache_line_floats);  // a filter's sums are [tap][channel]
    Range interior = intersection(site.outputs_inside(0, window.x.taps - 1), {0, site.delta.width});

    GradientAlgorithm algorithm() const {
        const int columns = unit.vectors_for(window.x.taps * channels);
        const int panels = divide_up(columns, widest_panel(unit.registers()));
        const int vectors = divide_up(columns, panels);
        const int most_rows = OuterProductJob::most_rows(unit.registers(), vectors);
        const auto product = [&](int depth) {
            return 40 + panels * unit.panel_cycles(filters, most_rows, vectors, depth, 40);
        };
        const double row = product(interior.size()) + (site.delta.width - interior.size()) * product(1);
        return {.name = "row gradient " + unit.describe(vectors),
                .blocks = 1,
                .cycles = row * window.y.taps * site.delta.height * site.images,
                .ending_cycles = 2.0 * static_cast<double>(filters * sum_stride),
                .scratch_size = static_cast<size_t>(filters * sum_stride),
                .run = std::bind_front(&RowGradient::run, *this)};
    }

    void run(const GradientTask& task) const {
        std::fill_n(task.scratch, filters * sum_stride, 0.0F);
        for (int image = task.images.begin; image < task.images.end; ++image) {
            const ConstView delta = task.delta(image);
            const ConstView input = task.input(image);
            for (int y = 0; y < delta.shape.height; ++y) {
                for (int x = 0; x < delta.shape.width;) {
                    const int end = interior.contains(x) ? interior.end : x + 1;
                    add_outputs(delta, input, y, {x, end}, task.scratch);
                    x = end;
                }
            }
        }
        for (int filter = 0; filter < filters; ++filter) {
            add_by_channel(task.scratch + filter * sum_stride, channels, window.taps(), channels,
                           task.gradient + filter * site.filter_size());
        }
    }

private:
    /// Adds a run of outputs in row `y`, for all of which the same taps meet the image.
    void add_outputs(ConstView delta, ConstView input, int y, Range outputs, float* sums) const {
        const Range rows = window.y.reach({y, y + 1}, input.shape.height);
        const Range columns = window.x.reach({outputs.begin, outputs.begin + 1}, input.shape.width);
        if (columns.size() == 0) return;
        for (int row = rows.begin; row < rows.end; ++row) {
            const int tap = (row - window.y.start(y)) * window.x.taps + columns.begin - window.x.start(outputs.begin);
            unit.training().outer_product({.left = pixels_of(delta, y * delta.shape.width + outputs.begin),
                                           .right = {input.pixel(row, columns.begin), window.x.stride * channels},
                                           .rows = filters,
                                           .columns = columns.size() * channels,
                                           .depth = outputs.size(),
                                           .sums = {sums + tap * channels, sum_stride},
                                           .accumulates = true});
        }
    }
};

}  // namespace

void propose_rows(const GradientSite& site, const VectorUnit& unit, GradientAlgorithms& algorithms) {
    const Window& window = site.op.window;
    const bool has_dense_rows = site.op.groups == 1 && site.input.pixel_stride == site.input.shape.channels &&
                                window.x.dilation == 1 && window.y.dilation == 1;
    const bool sums_stay_in_cache = site.delta.channels * site.filter_size() <= Machine::level1_floats;
    if (has_dense_rows && window.x.taps > 1 && sums_stay_in_cache)
        algorithms.push_back(RowGradient{site, unit}.algorithm());
}

}  // namespace dusknet::cpu
