#pragma once

#include <array>
#include <string>
#include <vector>

#include "backends/cpu/convolution/convolution.h"

namespace dusknet::cpu {

/// One axis of the output, cut into tiles of at most two sizes so that no tile hangs far over the edge: 13 outputs
/// become 4 + 4 + 5. Tiles hold whole pool windows.
struct TileAxis {
    int windows;  // of the pool
    Slide pool;
    int taps;
    int tiles;

    int least_points = windows / tiles * pool.taps + taps - 1;
    int most_points = divide_up(windows, tiles) * pool.taps + taps - 1;

    /// The convolution's outputs that a tile computes.
    Range outputs(int tile) const { return pool.covered_by(share_of(windows, tiles, tile)); }
    int points(Range tile_outputs) const { return tile_outputs.size() + taps - 1; }
    int total_points() const { return windows * pool.taps + tiles * (taps - 1); }

    struct PointGroup {
        int points;
        double share_of_tiles;
    };
    /// The points that all tiles have, and those that only the larger ones do.
    std::array<PointGroup, 2> point_groups() const {
        return {{{least_points, 1}, {most_points - least_points, static_cast<double>(windows % tiles) / tiles}}};
    }
};

/// What the cost model chooses for a convolution by Winograd's algorithm.
///
/// A convolution with a stride is first split by phase: 7x7 / 2 on 3 channels is 4x4 / 1 on 12. The tiles then go in
/// blocks through three steps, within one core's cache. Their inputs are evaluated at the points; at each point, a
/// matrix product with a panel of filters gives the sums; and the sums are interpolated.
struct WinogradLayout {
    ConvolutionSite site;
    VectorUnit unit;
    TileAxis y;
    TileAxis x;
    int vectors;  // in a full panel
    int blocks;
    /// Whether a task is one panel of a block, rather than all. Each core that takes part in a block then evaluates
    /// its inputs, which costs less than fetching them from another core.
    bool splits_blocks;
    /// Transformed 3x3 weights are up to 7 times larger, or 28 with a stride. If they would not stay in the cache, they
    /// are kept raw: a chunk of channels at a time is evaluated down its columns, and the product does the rest as
    /// it goes.
    bool keeps_raw_weights;

    /// The words of one tap in a chunk, so that a line of three taps about fills the first-level cache.
    static constexpr int chunk_words = 2048;

    Shape convolved = site.convolved();
    int taps = x.taps;
    int stride = site.op.window.x.stride;
    int word_channels = site.is_integer() ? 2 : 1;
    int pixel_words = divide_up(site.input.shape.channels, word_channels);
    int depth = stride * stride * pixel_words;
    int padded_depth = round_up(depth, unit.lanes());
    /// In int16 the inputs and weights are evaluated as floats, and each row at a point is then rounded.
    bool rounds = unit.int16 != nullptr;
    int chunk_depth =
        keeps_raw_weights ? std::min(depth, round_up(chunk_words / (vectors * unit.lanes()), unit.lanes())) : depth;
    int tiles = y.tiles * x.tiles;
    int block_tiles = divide_up(tiles, blocks);
    int points = y.most_points * x.most_points;
    int panel_width = vectors * unit.lanes();
    int panels = divide_up(site.op.filters, panel_width);
    int tasks = splits_blocks ? blocks * panels : blocks;

    Range filters_of(int panel) const {
        return {panel * panel_width, std::min((panel + 1) * panel_width, site.op.filters)};
    }
    int width_of(Range filters) const { return round_up(filters.size(), unit.lanes()); }
    Range chunk_from(int first) const { return {first, std::min(first + chunk_depth, depth)}; }

    /// Whether phases are gathered into a patch first, because they would each fill only part of a vector.
    bool gathers_phases() const { return stride > 1 && site.input.shape.channels % unit.lanes() != 0; }

    /// The later phases of a 3x3 / 2 or 7x7 / 2 kernel lack its last row of taps, so they are 0 at infinity.
    int depth_at(int point_row) const {
        const int whole_phases = site.op.window.y.taps - (taps - 1) * stride;
        return point_row == at_infinity ? depth / stride * whole_phases : depth;
    }

    /// The words that a product takes for so many of the depth.
    int product_words(int some_depth) const { return rounds ? divide_up(some_depth, 2) : some_depth; }
    /// Of transformed weights at one point, with their scales.
    int point_lines() const { return product_words(depth) + (rounds ? 1 : 0); }
    int input_row_words() const { return round_up(product_words(depth), unit.lanes()); }

    double mean_depth() const { return depth - 1.0 * (depth - depth_at(at_infinity)) * y.tiles / y.total_points(); }

    ptrdiff_t input_point_stride() const { return staggered(block_tiles * input_row_words()); }
    /// A block's inputs. In int16 their scales follow them.
    ptrdiff_t scales_offset() const {
        return round_up(points, rounds ? RoundInputsJob::quad : 1) * input_point_stride();
    }
    ptrdiff_t inputs_size() const { return scales_offset() + (rounds ? block_tiles * ProductJob::tile_scales : 0); }
    ptrdiff_t sum_point_stride() const { return staggered(block_tiles * panel_width); }
    /// The words that hold raw weights. Integers are bytes until they are evaluated.
    ptrdiff_t raw_size(ptrdiff_t lines, int width) const { return lines * taps * taps * width / word_channels; }
    ptrdiff_t panel_size() const {
        return keeps_raw_weights ? raw_size(depth, panel_width) : ptrdiff_t{points} * point_lines() * panel_width;
    }

    std::string describe() const;
    /// The share of a direct convolution's multiplications that the products do.
    double work_share() const;
};

/// The layouts worth costing, none if the algorithm does not apply.
std::vector<WinogradLayout> winograd_layouts(const ConvolutionSite& site, const Machine& machine);

double estimate_cycles(const WinogradLayout& layout, const Machine& machine);

}  // namespace dusknet::cpu
