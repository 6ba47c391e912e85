#include "backends/cpu/winograd/steps.h"

#include <algorithm>

#include "backends/cpu/convolution/convolution.h"

namespace dusknet::cpu {
namespace {

/// [chunk][tap y][tap x][depth][filter], where depth is [phase y][phase x][channel]. A phase that has fewer taps than
/// others keeps zeros for the rest.
void pack_raw(const WinogradLayout& layout, const FoldedWeights& weights, Range filters, Word* target) {
    const int channels = layout.site.input.shape.channels;
    const int word_channels = layout.word_channels;
    const int side = layout.site.op.window.x.taps;
    const int stride = layout.stride;
    const int taps = layout.taps;
    const ptrdiff_t width = layout.width_of(filters);
    std::vector<ptrdiff_t> positions(weights.filter_size());
    for (int tap = 0; tap < side * side; ++tap) {
        const int phase = tap / side % stride * stride + tap % side % stride;
        const int phase_tap = tap / side / stride * taps + tap % side / stride;
        for (int channel = 0; channel < channels; ++channel) {
            const int depth = phase * layout.pixel_words + channel / word_channels;
            const Range chunk = layout.chunk_from(depth - depth % layout.chunk_depth);
            const ptrdiff_t line = chunk.begin * taps * taps + phase_tap * chunk.size() + depth - chunk.begin;
            positions[channel * side * side + tap] = line * width * word_channels + channel % word_channels;
        }
    }
    if (layout.site.is_integer()) return pack_filters<int8_t>(weights, filters, positions, target, {}, word_channels);
    pack_filters<float>(weights, filters, positions, target);
}

/// At 0 and at infinity a line of floats is the filter's first and its last row, as they are.
int first_evaluated_row(const WinogradLayout& layout) { return layout.site.is_integer() ? at_zero : at_one; }

}  // namespace

void pack_panel(const WinogradLayout& layout, const FoldedWeights& weights, Range filters, Word* panel) {
    if (layout.keeps_raw_weights) return pack_raw(layout, weights, filters, panel);

    // [point y][point x][depth][filter]
    const int taps = layout.taps;
    const Range rows{0, layout.y.most_points};
    const Range columns{0, layout.x.most_points};
    const ptrdiff_t plane = ptrdiff_t{layout.depth} * layout.width_of(filters);
    std::vector<Word> raw(layout.raw_size(layout.depth, layout.width_of(filters)));
    pack_raw(layout, weights, filters, raw.data());
    std::vector<Word> lines(plane * taps);
    const int width = layout.width_of(filters);
    const ptrdiff_t point_size = ptrdiff_t{layout.point_lines()} * width;
    std::vector<Word> unrounded(layout.rounds ? columns.size() * plane : 0);
    for (int row = 0; row < rows.end; ++row, panel += columns.size() * point_size) {
        layout.unit.kernels->transform_weights({raw.data(), taps, taps * plane, {row, row + 1}, lines.data(), true});
        layout.unit.kernels->transform_weights(
            {lines.data(), taps, plane, columns, layout.rounds ? unrounded.data() : panel});
        for (int column = 0; layout.rounds && column < columns.end; ++column) {
            layout.unit.int16->round_weights({reinterpret_cast<const float*>(&unrounded[column * plane]), layout.depth,
                                              width, panel + column * point_size});
        }
    }
}

size_t chunk_size(const WinogradLayout& layout) {
    if (!layout.keeps_raw_weights) return 0;
    const size_t line_taps = (layout.y.most_points - first_evaluated_row(layout)) * layout.taps;
    return (ProductJob::evaluated_points + line_taps) * layout.chunk_depth * layout.panel_width;
}

void PanelProduct::multiply(const Word* panel) const {
    if (!layout.keeps_raw_weights) return multiply_by_transformed(panel);
    for (ptrdiff_t first = 0; first < layout.depth; first += layout.chunk_depth) {
        multiply_by_raw(panel + layout.raw_size(first, width), layout.chunk_from(static_cast<int>(first)));
    }
}

void PanelProduct::multiply_by_transformed(const Word* panel) const {
    const ptrdiff_t row_size = ptrdiff_t{layout.x.most_points} * layout.point_lines() * width;
    Lookahead nothing;  // the processor follows a plain stream better by itself
    for (int row = 0; row < layout.y.most_points; ++row)
        multiply_row(row, {0, layout.depth}, panel + row * row_size, nothing);
}

// A filter's value at point (y, x) is found in two steps. Evaluating its columns at y leaves one line of taps, which
// is done here for the whole chunk; the microkernel then evaluates that line at each x.
void PanelProduct::multiply_by_raw(const Word* weights, Range chunk) const {
    const int rows = layout.y.most_points;
    const int line_size = layout.taps * chunk.size() * width;
    const int first = first_evaluated_row(layout);
    Word* const lines = scratch + ProductJob::evaluated_points * chunk.size() * width;
    layout.unit.kernels->transform_weights({weights, layout.taps, line_size, {first, rows}, lines, true});

    // That was one burst of reading, so the next chunk is fetched bit by bit during this one's products.
    const auto chunk_words = static_cast<int>(layout.raw_size(chunk.size(), width));
    const int most_rows = ProductJob::most_rows(layout.unit.registers(), layout.vectors);
    const int steps = layout.y.least_points * layout.x.least_points * divide_up(layout.block_tiles, most_rows) *
                      layout.unit.vectors_for(chunk.size());
    Lookahead ahead{weights + chunk_words, divide_up(chunk_words, steps * cache_line_floats)};

    for (int row = 0; row < rows; ++row) {
        const Word* stored = row == at_zero ? weights : weights + chunk_words - line_size;
        multiply_row(row, chunk, row < first ? stored : lines + (row - first) * line_size, ahead);
    }
}

void PanelProduct::multiply_row(int row, Range chunk, const Word* weights, Lookahead& ahead) const {
    const ptrdiff_t first_point = row * layout.x.most_points;
    const Range all_tiles{0, static_cast<int>(block.tiles.size())};
    ProductJob job{
        .points = {0, layout.x.least_points},
        .tiles = row < layout.y.least_points ? all_tiles : block.tall,
        .depth = layout.product_words(intersection(chunk, {0, layout.depth_at(row)}).size()),
        .vectors = layout.unit.vectors_for(width),
        .inputs = inputs + first_point * layout.input_point_stride() + ptrdiff_t{chunk.begin} * layout.block_tiles,
        .input_point_stride = layout.input_point_stride(),
        .input_vector_stride = layout.block_tiles * layout.unit.lanes(),
        .weights = weights,
        .weight_stride = ptrdiff_t{layout.keeps_raw_weights ? chunk.size() : layout.point_lines()} * width,
        .taps = layout.keeps_raw_weights ? layout.taps : 0,
        .sums = sums + first_point * layout.sum_point_stride(),
        .sum_point_stride = layout.sum_point_stride(),
        .accumulates = chunk.begin > 0,
        .lookahead = &ahead,
        .evaluated = scratch,
        .input_scales = reinterpret_cast<const float*>(inputs + layout.scales_offset()) + first_point};
    if (job.depth == 0 || job.tiles.size() == 0) return;
    layout.unit.products->multiply_points(job);

    job.points = {layout.x.least_points, layout.x.most_points};
    job.tiles = intersection(job.tiles, block.wide);
    if (job.tiles.size() > 0) layout.unit.products->multiply_points(job);
}

}  // namespace dusknet::cpu
