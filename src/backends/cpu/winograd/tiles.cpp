#include "backends/cpu/winograd/steps.h"

#include <algorithm>

#include "backends/cpu/pixels.h"

namespace dusknet::cpu {
namespace {

/// Which of `count` positions `start + i * step` lie in [0, extent).
Range inside(int start, int step, int count, int extent) {
    if (start >= 0 && start + (count - 1) * step < extent) return {0, count};
    const auto first_from = [&](int position) { return position <= start ? 0 : divide_up(position - start, step); };
    return {std::min(count, first_from(0)), std::min(count, first_from(extent))};
}

Tile tile_at(const WinogradLayout& layout, int index) {
    const auto window = [](const TileAxis& axis, Range outputs) {
        return (outputs.begin + axis.pool.before) / axis.pool.taps;
    };
    const Range rows = layout.y.outputs(index / layout.x.tiles);
    const Range columns = layout.x.outputs(index % layout.x.tiles);
    return {rows, columns, window(layout.y, rows) * layout.site.output.width + window(layout.x, columns)};
}

size_t gathered_size(const WinogradLayout& layout) {
    const size_t one_copy = round_up(layout.points * layout.padded_depth + cache_line_floats, cache_line_floats);
    return layout.gathers_phases() ? 2 * one_copy : 0;
}

/// Between the points of a tile that waits to be rounded.
ptrdiff_t unrounded_stride(const WinogradLayout& layout) { return staggered(layout.padded_depth); }

/// Reads each phase where it lies in the image, whose channels fill whole vectors unless there is one phase.
void transform_from_image(const WinogradLayout& layout, const TensorView& image, int top, int left,
                          InputTransformJob job) {
    const int stride = layout.stride;
    job.words = layout.pixel_words;
    for (int row = top; row < top + stride; ++row) {
        for (int column = left; column < left + stride; ++column) {
            job.input = {image.pixel(row, column), stride * image.pixel_stride * image.shape.width,
                         stride * image.pixel_stride};
            job.rows = inside(row, stride, job.points_y, image.shape.height);
            job.columns = inside(column, stride, job.points_x, image.shape.width);
            layout.unit.kernels->transform_input(job);
            job.output.data += job.words / layout.unit.lanes() * job.vector_stride;
        }
    }
}

/// First makes each square of stride x stride pixels one pixel of `patch`.
void gather_and_transform(const WinogradLayout& layout, const TensorView& image, int top, int left,
                          InputTransformJob job, float* patch) {
    const int channels = image.shape.channels;
    const Range rows{top, top + job.points_y * layout.stride};
    const Range columns{left, left + job.points_x * layout.stride};
    const ConstView floats = image.floats();
    PointGrid<const float> source{floats.pixel(top, left), floats.shape.width * floats.pixel_stride,
                                  layout.stride * channels};
    if (floats.pixel_stride != channels || !lies_within(image.shape, rows, columns)) {
        float* padded = patch + gathered_size(layout) / 2;
        copy_padded(image, rows, columns, padded);
        source.data = padded;
        source.row_stride = columns.size() * channels;
    }
    layout.unit.floats->gather_phases(source, job.points_y, job.points_x, layout.stride, patch);
    job.input = PointGrid<const float>{patch, job.points_x * layout.padded_depth, layout.padded_depth}.as_bytes();
    job.rows = {0, job.points_y};
    job.columns = {0, job.points_x};
    job.words = layout.depth;
    layout.unit.kernels->transform_input(job);
}

}  // namespace

std::vector<TileBlock> make_blocks(const WinogradLayout& layout) {
    const auto is_tall = [&](const Tile& tile) { return layout.y.points(tile.rows) > layout.y.least_points; };
    const auto is_wide = [&](const Tile& tile) { return layout.x.points(tile.columns) > layout.x.least_points; };
    std::vector<TileBlock> blocks(layout.blocks);
    for (int index = 0; index < layout.blocks; ++index) {
        const Range share = share_of(layout.tiles, layout.blocks, index);
        std::vector<Tile> tiles(share.size());
        for (int i = 0; i < share.size(); ++i) tiles[i] = tile_at(layout, share.begin + i);
        TileBlock& block = blocks[index];
        const auto append = [&](bool tall, bool wide) {
            for (const Tile& tile : tiles) {
                if (is_tall(tile) == tall && is_wide(tile) == wide) block.tiles.push_back(tile);
            }
            return static_cast<int>(block.tiles.size());
        };
        block.wide.begin = append(true, false);
        block.tall.end = append(true, true);
        block.wide.end = append(false, true);
        append(false, false);
    }
    return blocks;
}

TileRounding::TileRounding(const WinogradLayout& layout) {
    if (!layout.rounds) return;
    const auto stride = static_cast<int>(unrounded_stride(layout));
    for (int point = 0; point < layout.points; ++point) row_offsets.push_back(point * stride);
    for (int offset = 0; offset < layout.depth; offset += layout.unit.lanes()) vector_offsets.push_back(offset);
}

size_t patch_size(const WinogradLayout& layout) {
    return gathered_size(layout) + (layout.rounds ? layout.points * unrounded_stride(layout) : 0);
}

void transform_inputs(const WinogradLayout& layout, const TileBlock& block, const TileRounding& rounding,
                      const TensorView& image, Word* inputs, float* patch) {
    const int lanes = layout.unit.lanes();
    float* const unrounded = patch + gathered_size(layout);
    RoundInputsJob rounded{.input = unrounded,
                           .row_offsets = rounding.row_offsets.data(),
                           .vector_offsets = rounding.vector_offsets.data(),
                           .depth = layout.depth,
                           .output = inputs,
                           .row_stride = layout.input_point_stride(),
                           .vector_stride = layout.block_tiles * lanes,
                           .scales = reinterpret_cast<float*>(inputs + layout.scales_offset())};
    const ptrdiff_t point_stride = layout.rounds ? unrounded_stride(layout) : layout.input_point_stride();
    InputTransformJob job{.output = {layout.rounds ? reinterpret_cast<Word*>(unrounded) : inputs,
                                     layout.x.most_points * point_stride, point_stride},
                          .vector_stride = layout.rounds ? lanes : rounded.vector_stride,
                          .zero_point = layout.site.zero_point()};
    for (const auto& [rows, columns, first_pixel] : block.tiles) {
        const int top = layout.site.op.window.y.start(rows.begin);
        const int left = layout.site.op.window.x.start(columns.begin);
        job.points_y = layout.y.points(rows);
        job.points_x = layout.x.points(columns);
        if (layout.gathers_phases()) {
            gather_and_transform(layout, image, top, left, job, patch);
        } else {
            transform_from_image(layout, image, top, left, job);
        }
        if (layout.rounds) {
            // The points that a narrow tile lacks hold stale numbers, which no product reads.
            rounded.rows = job.points_y * layout.x.most_points;
            layout.unit.int16->round_inputs(rounded);
            rounded.output += lanes;
            rounded.scales += ProductJob::tile_scales;
        } else {
            job.output.data += lanes;
        }
    }
}

void transform_outputs(const WinogradLayout& layout, const TileBlock& block, const float* sums, Range filters,
                       const Epilogue& epilogue, const Call& call) {
    const int width = call.output.shape.width;
    const int pool = layout.x.pool.taps;
    const ptrdiff_t point_stride = layout.sum_point_stride();
    OutputTransformJob job{.sums = {sums, layout.x.most_points * point_stride, point_stride},
                           .taps = layout.taps,
                           .bias = call.weights_as<float>() + filters.begin,
                           .pool = pool,
                           .marks_winners = layout.site.op.marks_winners,
                           .to = epilogue.destination(call, 0, filters),
                           .output_width = width};
    const int tile_stride = layout.width_of(filters);
    for (const auto& [rows, columns, first_pixel] : block.tiles) {
        job.points_y = layout.y.points(rows);
        job.points_x = layout.x.points(columns);
        job.rows = inside(rows.begin, 1, rows.size(), layout.convolved.height);
        job.columns = inside(columns.begin, 1, columns.size(), layout.convolved.width);
        job.first_pixel = first_pixel;
        layout.unit.kernels->transform_output(job);
        for (int row = 0; pool == 1 && row < rows.size(); ++row) {
            const int pixel = first_pixel + row * width;
            epilogue.complete(call, {pixel, pixel + columns.size()}, filters);
        }
        job.sums.data += tile_stride;
    }
}

}  // namespace dusknet::cpu
