#include <algorithm>
#include <array>
#include <cstring>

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
    size_t shared_scratch_size() const { return shares_inputs ? blocks * inputs_size() : 0; }
    size_t scratch_size() const {
        return sums_size() + chunk_size() + patch_size() + (shares_inputs ? 0 : inputs_size());
    }

    void pack(const Parameters& parameters, float* packed, Team& team) const {
        const FoldedWeights weights(site.op, site.input.shape.channels, parameters);
        pack_bias(weights, {0, site.op.filters}, packed);
        team.for_each(panels, [&](int panel, int /*worker*/) {
            float* target = packed + bias_size() + panel * panel_size();
            if (!stores_transformed) return pack_panel(weights, filters_of(panel), target);
            const int count = depth * unit.vectors_for(filters_of(panel).size());
            const ptrdiff_t point_stride = ptrdiff_t{count} * unit.lanes();
            std::vector<float> raw(point_stride * x.taps * y.taps);
            pack_panel(weights, filters_of(panel), raw.data());
            for (int row = 0; row < y.most_points(); ++row, target += x.most_points() * point_stride) {
                unit.kernels->transform_weights(
                    {raw.data(), count, x.taps, row, x.most_points(), target, point_stride});
            }
        });
    }

    void run(const Call& call) const {
        if (shares_inputs) return run_in_two_jobs(call);
        call.team.for_each(blocks, [&](int block, int worker) {
            const Scratch scratch = carve(call.scratch(worker));
            for (int slot = 0; slot < std::ssize(blocks_[block].tiles); ++slot) {
                transform_input(call.inputs[0], blocks_[block].tiles[slot], scratch.inputs + slot * unit.lanes(),
                                scratch.patch);
            }
            for (int panel = 0; panel < panels; ++panel)
                run_panel(call, blocks_[block], scratch.inputs, panel, scratch);
        });
    }

private:
    struct Scratch {
        float* sums;
        float* chunk;
        float* patch;
        float* inputs;
    };

    size_t bias_size() const { return round_up(panels * panel_width, cache_line_floats); }
    size_t inputs_size() const { return points * input_point_stride(); }
    size_t sums_size() const { return points * sum_point_stride(); }
    size_t chunk_size() const { return stores_transformed ? 0 : x.most_points() * chunk_point_stride(); }
    size_t patch_size() const {
        return gathers_phases() ? 2 * round_up(points * depth + cache_line_floats, cache_line_floats) : 0;
    }

    Scratch carve(float* memory) const {
        float* chunk = memory + sums_size();
        float* patch = chunk + chunk_size();
        return {memory, chunk, patch, patch + patch_size()};
    }

    Range filters_of(int panel) const {
        return {panel * panel_width, std::min((panel + 1) * panel_width, site.op.filters)};
    }

    /// [phase y][phase x][channel][vector][tap y][tap x][lanes], with zeros where a phase has fewer taps.
    void pack_panel(const FoldedWeights& weights, Range filters, float* target) const {
        const int channels = site.input.shape.channels;
        const int side = site.op.window.x.taps;
        const int vector_size = y.taps * x.taps * unit.lanes();
        const int channel_size = unit.vectors_for(filters.size()) * vector_size;
        std::vector<int32_t> positions(weights.filter_size());
        for (int tap = 0; tap < side * side; ++tap) {
            const int phase = tap / side % stride * stride + tap % side % stride;
            const int phase_tap = tap / side / stride * x.taps + tap % side / stride;
            for (int channel = 0; channel < channels; ++channel) {
                positions[channel * side * side + tap] =
                    (phase * channels + channel) * channel_size + phase_tap * unit.lanes();
            }
        }
        for (int first = filters.begin; first < filters.end; first += unit.lanes(), target += vector_size) {
            pack_filters(weights, {first, std::min(first + unit.lanes(), filters.end)}, positions, target);
        }
    }

    void run_in_two_jobs(const Call& call) const {
        call.team.for_each(blocks * block_tiles, [&](int task, int worker) {
            const int block = task / block_tiles;
            const int slot = task % block_tiles;
            if (slot >= std::ssize(blocks_[block].tiles)) return;
            transform_input(call.inputs[0], blocks_[block].tiles[slot],
                            call.shared_scratch + block * inputs_size() + slot * unit.lanes(),
                            carve(call.scratch(worker)).patch);
        });
        call.team.for_each(blocks * panels, [&](int task, int worker) {
            const int block = task / panels;
            run_panel(call, blocks_[block], call.shared_scratch + block * inputs_size(), task % panels,
                      carve(call.scratch(worker)));
        });
    }

    void transform_input(const ConstView& image, const Tile& tile, float* target, float* patch) const {
        const int top = site.op.window.y.start(tile.rows.begin);
        const int left = site.op.window.x.start(tile.columns.begin);
        const auto point_stride = static_cast<ptrdiff_t>(input_point_stride());
        InputTransformJob job{.points_y = y.points(tile.rows),
                              .points_x = x.points(tile.columns),
                              .output = {target, x.most_points() * point_stride, point_stride},
                              .vector_stride = ptrdiff_t{block_tiles} * unit.lanes()};
        if (gathers_phases()) {
            gather_phases(image, {top, top + job.points_y * stride}, {left, left + job.points_x * stride}, patch);
            job.input = {patch, ptrdiff_t{job.points_x} * depth, depth};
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

    void run_panel(const Call& call, const TileBlock& block, const float* inputs, int panel,
                   const Scratch& scratch) const {
        const Range filters = filters_of(panel);
        multiply(block, inputs, call.weights + bias_size() + panel * panel_size(), unit.vectors_for(filters.size()),
                 scratch);
        const float* sums = scratch.sums;
        for (const Tile& tile : block.tiles) {
            transform_output(call, tile, sums, filters);
            sums += round_up(filters.size(), unit.lanes());
        }
    }

    void multiply(const TileBlock& block, const float* inputs, const float* weights, int panel_vectors,
                  const Scratch& scratch) const {
        const int width = panel_vectors * unit.lanes();
        const int row_points = x.most_points();
        Lookahead ahead;
        ProductJob job{
            .vectors = panel_vectors,
            .input_point_stride = static_cast<ptrdiff_t>(input_point_stride()),
            .input_vector_stride = ptrdiff_t{block_tiles} * unit.lanes(),
            .weight_point_stride = static_cast<ptrdiff_t>(stores_transformed ? depth * width : chunk_point_stride()),
            .sum_point_stride = static_cast<ptrdiff_t>(sum_point_stride()),
            .lookahead = &ahead};
        const int row_blocks = divide_up(static_cast<int>(block.tiles.size()),
                                         ProductJob::most_rows(unit.kernels->registers, panel_vectors));
        for (int first = 0; first < depth; first += chunk_depth) {
            job.depth = std::min(chunk_depth, depth - first);
            job.accumulates = first > 0;
            // While one piece of the weights is in use, the next is fetched.
            const int piece = job.depth * width * (stores_transformed ? row_points : y.taps * x.taps);
            const int steps = row_blocks * unit.vectors_for(job.depth) * x.least_points() *
                              (stores_transformed ? 1 : y.least_points());
            const int lines = weights_size() * 4 > 300000 ? divide_up(piece, steps * cache_line_floats) : 0;
            if (!stores_transformed) ahead = {weights + piece, lines};
            for (int row = 0; row < y.most_points(); ++row) {
                job.inputs =
                    inputs + row * row_points * job.input_point_stride + first / unit.lanes() * job.input_vector_stride;
                job.sums = scratch.sums + row * row_points * job.sum_point_stride;
                if (stores_transformed) {
                    job.weights = weights + ptrdiff_t{row} * piece;
                    ahead = {job.weights + piece, lines};
                } else {
                    unit.kernels->transform_weights({weights, job.depth * panel_vectors, x.taps, row, row_points,
                                                     scratch.chunk, job.weight_point_stride});
                    job.weights = scratch.chunk;
                }
                const Range tiles_in_row =
                    row < y.least_points() ? Range{0, static_cast<int>(block.tiles.size())} : block.tall;
                multiply_part(job, {0, x.least_points()}, tiles_in_row);
                multiply_part(job, {x.least_points(), row_points}, intersection(tiles_in_row, block.wide));
            }
            weights += piece;
        }
    }

    /// Some of the points and tiles of a job that starts at the first of each.
    void multiply_part(ProductJob job, Range some_points, Range some_tiles) const {
        if (some_points.size() == 0 || some_tiles.size() == 0) return;
        job.points = some_points.size();
        job.tiles = some_tiles.size();
        job.inputs += some_points.begin * job.input_point_stride + ptrdiff_t{some_tiles.begin} * unit.lanes();
        job.weights += some_points.begin * job.weight_point_stride;
        job.sums += some_points.begin * job.sum_point_stride + ptrdiff_t{some_tiles.begin} * job.vectors * unit.lanes();
        unit.kernels->multiply_points(job);
    }

    void transform_output(const Call& call, const Tile& tile, const float* sums, Range filters) const {
        const int width = site.output.width;
        const int pool = x.pool.taps;
        const int first_pixel =
            (tile.rows.begin + y.pool.before) / pool * width + (tile.columns.begin + x.pool.before) / pool;
        const auto point_stride = static_cast<ptrdiff_t>(sum_point_stride());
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
        candidates.push_back({layout.cycles(machine), [layout] {
                                  const WinogradConvolution convolution(layout);
                                  Kernel kernel = kernel_from(layout.describe(), convolution);
                                  kernel.shared_scratch_size = convolution.shared_scratch_size();
                                  return kernel;
                              }});
    }
}

}  // namespace dusknet::cpu
