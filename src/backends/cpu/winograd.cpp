#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/epilogue.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/patch_copy.h"
#include "backends/cpu/winograd_layout.h"

namespace dusknet::cpu {
namespace {

/// The convolution's outputs that a tile computes.
struct Tile {
    Range rows;
    Range columns;
};

/// Tiles that are multiplied together. They are ordered tall, both, wide, neither, so that those which have a given
/// point are next to each other.
struct TileBlock {
    std::vector<Tile> tiles;
    Range tall;
    Range wide;
};

std::vector<TileBlock> make_blocks(const WinogradLayout& layout) {
    std::vector<TileBlock> blocks;
    for (int block = 0; block < layout.blocks; ++block) {
        std::array<std::vector<Tile>, 4> by_size;
        const Range share = share_of(layout.tiles, layout.blocks, block);
        for (int index = share.begin; index < share.end; ++index) {
            const Tile tile{layout.y.outputs(index / layout.x.tiles), layout.x.outputs(index % layout.x.tiles)};
            const bool tall = layout.y.points(tile.rows) > layout.y.least_points();
            const bool wide = layout.x.points(tile.columns) > layout.x.least_points();
            by_size[tall ? (wide ? 1 : 0) : (wide ? 2 : 3)].push_back(tile);
        }
        std::vector<Tile> tiles;
        std::array<int, 4> ends{};
        for (size_t size = 0; size < by_size.size(); ++size) {
            tiles.insert(tiles.end(), by_size[size].begin(), by_size[size].end());
            ends[size] = static_cast<int>(tiles.size());
        }
        blocks.push_back({std::move(tiles), {0, ends[1]}, {ends[0], ends[2]}});
    }
    return blocks;
}

/// Which of `count` positions `start + i * step` lie in [0, extent).
Range inside(int start, int step, int count, int extent) {
    const auto first_from = [&](int position) { return position <= start ? 0 : divide_up(position - start, step); };
    return {std::min(count, first_from(0)), std::min(count, first_from(extent))};
}

class WinogradConvolution : WinogradLayout {
public:
    explicit WinogradConvolution(const WinogradLayout& layout)
        : WinogradLayout(layout), epilogue_(site.op.fused, *unit.kernels), blocks_(make_blocks(layout)) {}

    size_t weights_size() const { return bias_size() + panels * panel_size(); }
    size_t scratch_size() const {
        return cache_line_floats + sums_size() + chunk_size() + patch_size() + points * input_point_stride();
    }

    void pack(const Parameters& parameters, float* packed, Team& team) const {
        const FoldedWeights weights(site.op, site.input.shape.channels, parameters);
        pack_bias(weights, {0, site.op.filters}, packed);
        team.for_each(panels, [&](int panel, int /*worker*/) {
            float* target = packed + bias_size() + panel * panel_size();
            if (keeps_raw_weights) return pack_raw(weights, filters_of(panel), target);
            const ptrdiff_t plane = ptrdiff_t{depth} * round_up(filters_of(panel).size(), unit.lanes());
            std::vector<float> raw(plane * taps * taps);
            std::vector<float> rows(plane * taps * y.most_points());
            pack_raw(weights, filters_of(panel), raw.data());
            unit.kernels->transform_weights({raw.data(), taps, taps * plane, {0, y.most_points()}, rows.data()});
            for (int row = 0; row < y.most_points(); ++row, target += x.most_points() * plane) {
                unit.kernels->transform_weights({&rows[row * taps * plane], taps, plane, {0, x.most_points()}, target});
            }
        });
    }

    void run(const Call& call) const {
        for (int worker = 0; splits_blocks && worker < call.team.size(); ++worker)
            *carve(call.scratch(worker)).block = -1;
        call.team.for_each(tasks, [&](int task, int worker) {
            const Scratch scratch = carve(call.scratch(worker));
            const int block = splits_blocks ? task / panels : task;
            if (!splits_blocks || std::exchange(*scratch.block, block) != block) {
                float* slot = scratch.inputs;
                for (const Tile& tile : blocks_[block].tiles) {
                    transform_input(call.inputs[0], tile, slot, scratch.patch);
                    slot += unit.lanes();
                }
            }
            const Range some_panels = splits_blocks ? Range{task % panels, task % panels + 1} : Range{0, panels};
            for (int panel = some_panels.begin; panel < some_panels.end; ++panel)
                run_panel(call, blocks_[block], panel, scratch);
        });
    }

private:
    struct Scratch {
        int* block;  // whose inputs these are
        float* sums;
        float* chunk;
        float* patch;
        float* inputs;
    };

    size_t bias_size() const { return round_up(panels * panel_width, cache_line_floats); }

    size_t sums_size() const { return points * sum_point_stride(); }
    size_t chunk_size() const {
        return keeps_raw_weights ? (y.most_points() - at_one) * taps * chunk_depth * panel_width : 0;
    }
    size_t patch_size() const {
        return gathers_phases() ? 2 * round_up(points * padded_depth + cache_line_floats, cache_line_floats) : 0;
    }

    Scratch carve(float* memory) const {
        float* sums = memory + cache_line_floats;
        float* chunk = sums + sums_size();
        float* patch = chunk + chunk_size();
        return {reinterpret_cast<int*>(memory), sums, chunk, patch, patch + patch_size()};
    }

    Range filters_of(int panel) const {
        return {panel * panel_width, std::min((panel + 1) * panel_width, site.op.filters)};
    }

    /// [chunk][tap y][tap x][depth][filter], where depth is [phase y][phase x][channel]. A phase that has fewer taps
    /// than others keeps zeros for the rest.
    void pack_raw(const FoldedWeights& weights, Range filters, float* target) const {
        const int channels = site.input.shape.channels;
        const int side = site.op.window.x.taps;
        const int width = round_up(filters.size(), unit.lanes());
        std::vector<int32_t> positions(weights.filter_size());
        for (int tap = 0; tap < side * side; ++tap) {
            const int phase = tap / side % stride * stride + tap % side % stride;
            const int phase_tap = tap / side / stride * taps + tap % side / stride;
            for (int channel = 0; channel < channels; ++channel) {
                const int index = phase * channels + channel;
                const int first = index - index % chunk_depth;
                const int plane = std::min(chunk_depth, depth - first);
                positions[channel * side * side + tap] =
                    (first * taps * taps + phase_tap * plane + index - first) * width;
            }
        }
        pack_filters(weights, filters, positions, target);
    }

    void transform_input(const ConstView& image, const Tile& tile, float* target, float* patch) const {
        const int top = site.op.window.y.start(tile.rows.begin);
        const int left = site.op.window.x.start(tile.columns.begin);
        const ptrdiff_t point_stride = input_point_stride();
        InputTransformJob job{.points_y = y.points(tile.rows),
                              .points_x = x.points(tile.columns),
                              .output = {target, x.most_points() * point_stride, point_stride},
                              .vector_stride = ptrdiff_t{block_tiles} * unit.lanes()};
        if (gathers_phases()) {
            gather_phases(image, {top, top + job.points_y * stride}, {left, left + job.points_x * stride}, patch);
            job.input = {patch, ptrdiff_t{job.points_x} * padded_depth, padded_depth};
            job.rows = {0, job.points_y};
            job.columns = {0, job.points_x};
            job.channels = depth;
            return unit.kernels->transform_input(job);
        }
        job.channels = image.shape.channels;
        for (int row = top; row < top + stride; ++row) {
            for (int column = left; column < left + stride; ++column) {
                job.input = {image.pixel(row, column), stride * image.pixel_stride * image.shape.width,
                             stride * image.pixel_stride};
                job.rows = inside(row, stride, job.points_y, image.shape.height);
                job.columns = inside(column, stride, job.points_x, image.shape.width);
                unit.kernels->transform_input(job);
                job.output.data += job.channels / unit.lanes() * job.vector_stride;
            }
        }
    }

    /// Space to depth: each square of stride x stride pixels becomes one pixel of `patch`.
    void gather_phases(const ConstView& image, Range rows, Range columns, float* patch) const {
        const int run = stride * image.shape.channels;
        const float* source = image.pixel(rows.begin, columns.begin);
        ptrdiff_t row_stride = image.shape.width * image.pixel_stride;
        if (image.pixel_stride != image.shape.channels || rows.begin < 0 || rows.end > image.shape.height ||
            columns.begin < 0 || columns.end > image.shape.width) {
            float* padded = patch + patch_size() / 2;
            copy_padded(image, rows, columns, padded);
            source = padded;
            row_stride = ptrdiff_t{columns.size()} * image.shape.channels;
        }
        unit.kernels->gather_phases({source, row_stride, run}, rows.size() / stride, columns.size() / stride, stride,
                                    patch);
    }

    void run_panel(const Call& call, const TileBlock& block, int panel, const Scratch& scratch) const {
        const Range filters = filters_of(panel);
        const int width = round_up(filters.size(), unit.lanes());
        const float* weights = call.weights + bias_size() + panel * panel_size();
        if (keeps_raw_weights) {
            multiply_by_raw(block, weights, width, scratch);
        } else {
            multiply_by_transformed(block, weights, width, scratch);
        }
        const float* sums = scratch.sums;
        for (const Tile& tile : block.tiles) {
            transform_output(call, tile, sums, filters);
            sums += width;
        }
    }

    void multiply_by_transformed(const TileBlock& block, const float* weights, int width,
                                 const Scratch& scratch) const {
        const ptrdiff_t row_size = ptrdiff_t{x.most_points()} * depth * width;
        for (int row = 0; row < y.most_points(); ++row, weights += row_size) {
            Lookahead ahead = lookahead(weights + row_size, row_size, depth);
            multiply_row(block, row, {0, depth}, {weights, width, 0}, ahead, scratch);
        }
    }

    void multiply_by_raw(const TileBlock& block, const float* weights, int width, const Scratch& scratch) const {
        for (int first = 0; first < depth; first += chunk_depth) {
            const Range chunk{first, std::min(first + chunk_depth, depth)};
            const ptrdiff_t row_size = ptrdiff_t{taps} * chunk.size() * width;
            unit.kernels->transform_weights({weights, taps, row_size, {at_one, y.most_points()}, scratch.chunk});
            Lookahead ahead = lookahead(weights + taps * row_size, taps * row_size, chunk.size() * y.least_points());
            for (int row = 0; row < y.most_points(); ++row) {
                const float* lines = row >= at_one ? scratch.chunk + (row - at_one) * row_size
                                                   : weights + (row == at_zero ? 0 : taps - 1) * row_size;
                multiply_row(block, row, chunk, {lines, width, taps}, ahead, scratch);
            }
            weights += taps * row_size;
        }
    }

    /// Fetches `size` floats while rows of points go through `total_depth` channels, unless they stay in the cache.
    Lookahead lookahead(const float* next, ptrdiff_t size, int total_depth) const {
        constexpr ptrdiff_t always_cached = 1 << 16;
        const int row_blocks = divide_up(tiles / blocks, ProductJob::most_rows(unit.kernels->registers, vectors));
        const ptrdiff_t steps = ptrdiff_t{row_blocks} * x.least_points() * unit.vectors_for(total_depth);
        return {next, panels * panel_size() > always_cached
                          ? static_cast<int>(divide_up(size, steps * cache_line_floats))
                          : 0};
    }

    struct RowWeights {
        const float* data;
        int width;
        int taps;
    };

    void multiply_row(const TileBlock& block, int row, Range chunk, RowWeights weights, Lookahead& ahead,
                      const Scratch& scratch) const {
        const ptrdiff_t first_point = ptrdiff_t{row} * x.most_points();
        const ptrdiff_t vector_stride = ptrdiff_t{block_tiles} * unit.lanes();
        ProductJob job{
            .points = {0, x.least_points()},
            .tiles = row < y.least_points() ? Range{0, static_cast<int>(block.tiles.size())} : block.tall,
            .depth = intersection(chunk, {0, depth_at(row)}).size(),
            .vectors = weights.width / unit.lanes(),
            .inputs = scratch.inputs + first_point * input_point_stride() + ptrdiff_t{chunk.begin} * block_tiles,
            .input_point_stride = input_point_stride(),
            .input_vector_stride = vector_stride,
            .weights = weights.data,
            .weight_stride = ptrdiff_t{chunk.size()} * weights.width,
            .taps = weights.taps,
            .sums = scratch.sums + first_point * sum_point_stride(),
            .sum_point_stride = sum_point_stride(),
            .accumulates = chunk.begin > 0,
            .lookahead = &ahead};
        if (job.depth == 0 || job.tiles.size() == 0) return;
        unit.kernels->multiply_points(job);
        job.points = {x.least_points(), x.most_points()};
        job.tiles = intersection(job.tiles, block.wide);
        if (job.tiles.size() > 0) unit.kernels->multiply_points(job);
    }

    void transform_output(const Call& call, const Tile& tile, const float* sums, Range filters) const {
        const int width = site.output.width;
        const int pool = x.pool.taps;
        const int first_pixel =
            (tile.rows.begin + y.pool.before) / pool * width + (tile.columns.begin + x.pool.before) / pool;
        const ptrdiff_t point_stride = sum_point_stride();
        unit.kernels->transform_output({.sums = {sums, x.most_points() * point_stride, point_stride},
                                        .points_y = y.points(tile.rows),
                                        .points_x = x.points(tile.columns),
                                        .taps = x.taps,
                                        .bias = call.weights + filters.begin,
                                        .pool = pool,
                                        .rows = inside(tile.rows.begin, 1, tile.rows.size(), convolved_.height),
                                        .columns = inside(tile.columns.begin, 1, tile.columns.size(), convolved_.width),
                                        .to = epilogue_.destination(call, first_pixel, filters),
                                        .output_width = width});
        for (int row = 0; pool == 1 && row < tile.rows.size(); ++row) {
            const int pixel = first_pixel + row * width;
            epilogue_.complete(call, {pixel, pixel + tile.columns.size()}, filters);
        }
    }

    Epilogue epilogue_;
    Shape convolved_ = site.convolved();
    std::vector<TileBlock> blocks_;
};

}  // namespace

void propose_winograd(const ConvolutionSite& site, const Machine& machine, std::vector<Candidate>& candidates) {
    for (const WinogradLayout& layout : winograd_layouts(site, machine)) {
        candidates.push_back({estimate_cycles(layout, machine), [layout] {
                                  Kernel kernel = kernel_from(layout.describe(), WinogradConvolution(layout));
                                  kernel.work_share = layout.work_share();
                                  return kernel;
                              }});
    }
}

}  // namespace dusknet::cpu
