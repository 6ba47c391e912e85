#pragma once

#include <string>
#include <vector>

#include "backends/cpu/convolution.h"

namespace dusknet::cpu {

/// One axis of the output, cut into tiles of at most two sizes so that no tile hangs far over the edge: 13 outputs
/// become 4 + 4 + 5. Tiles hold whole pool windows.
struct TileAxis {
    int windows;  // of the pool
    Slide pool;
    int taps;
    int tiles;

    /// The convolution's outputs that a tile computes.
    Range outputs(int tile) const { return pool.covered_by(share_of(windows, tiles, tile)); }
    int points(Range tile_outputs) const { return tile_outputs.size() + taps - 1; }
    int least_points() const { return windows / tiles * pool.taps + taps - 1; }
    int most_points() const { return divide_up(windows, tiles) * pool.taps + taps - 1; }
    /// The share of the tiles that have the points past `least_points`.
    double large_share() const { return static_cast<double>(windows % tiles) / tiles; }
};

/// What the cost model chooses for a convolution by Winograd's algorithm.
///
/// A convolution with a stride is first split by phase: 7x7 / 2 on 3 channels is 4x4 / 1 on 12. The tiles then go in
/// blocks through three steps. Their inputs are evaluated at the points; at each point, a matrix product with a panel
/// of filters gives the sums; and the sums are interpolated.
struct WinogradLayout {
    ConvolutionSite site;
    VectorUnit unit;
    TileAxis y;
    TileAxis x;
    int vectors;  // in a full panel
    int blocks;
    /// Whether all inputs are transformed first, in a job of their own, so that a task can be one panel of one block.
    /// Otherwise a task takes its block through all three steps while that is in its cache.
    bool shares_inputs;
    /// Transformed 3x3 weights are up to seven times larger. If they would not stay in the cache, they are kept as
    /// they are, and transformed `chunk_depth` channels at a time just before each use.
    bool stores_transformed;

    int stride = site.op.window.x.stride;
    int depth = stride * stride * site.input.shape.channels;
    int chunk_depth = stores_transformed ? depth : std::min(depth, round_up(chunk_vectors() / vectors, unit.lanes()));
    int tiles = y.tiles * x.tiles;
    int block_tiles = divide_up(tiles, blocks);
    int points = y.most_points() * x.most_points();
    int panel_width = vectors * unit.lanes();
    int panels = divide_up(site.op.filters, panel_width);

    /// Whether phases are gathered into a patch first, because they would each fill only part of a vector.
    bool gathers_phases() const { return stride > 1 && site.input.shape.channels % unit.lanes() != 0; }

    size_t input_point_stride() const { return staggered(block_tiles * round_up(depth, unit.lanes())); }
    size_t sum_point_stride() const { return staggered(block_tiles * panel_width); }
    size_t chunk_point_stride() const { return staggered(chunk_depth * panel_width); }
    size_t panel_size() const {
        return size_t{1} * (stores_transformed ? points : y.taps * x.taps) * depth * panel_width;
    }

    double cycles(const Machine& machine) const;
    std::string describe() const;

private:
    int chunk_vectors() const;

    /// An odd number of cache lines, so that the points of a tile fall into different cache sets.
    static size_t staggered(size_t floats) {
        return (divide_up<size_t>(floats, cache_line_floats) | 1) * cache_line_floats;
    }
};

/// The layouts worth costing, none if the algorithm does not apply.
std::vector<WinogradLayout> winograd_layouts(const ConvolutionSite& site, const Machine& machine);

}  // namespace dusknet::cpu
