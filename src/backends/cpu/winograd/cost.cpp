#include <algorithm>
#include <cmath>

#include "backends/cpu/winograd/layout.h"

// The terms follow the kernel's steps. Their factors started as a least-squares fit to some 350 layers, each timed in
// dozens of layouts on a Zen 4 with AVX-512 and with AVX2, and were then checked on whole networks. Those
// of raw weights are from 178 layers on a Zen 3.

namespace dusknet::cpu {
namespace {

/// From 0 while `floats` fit well in the second-level cache, to 1 when they overflow it by half, and on to 3.
double spilt_share(double floats, const Machine& machine) {
    return std::clamp(floats / machine.level2_floats - 0.5, 0.0, 3.0);
}

/// The products at one point, for one unit of depth and all panels.
double point_cycles(const WinogradLayout& layout, double rows) {
    const VectorUnit& unit = layout.unit;
    const int extra_taps = layout.keeps_raw_weights ? layout.taps - 1 : 0;
    const double scaling = layout.rounds ? 2.5 * unit.cycles : 0;  // of each vector of sums
    const auto panel_cycles = [&](int vectors) {
        const double blocks = std::ceil((rows - 0.25) / ProductJob::most_rows(unit.registers(), vectors));
        const double evaluating = 0.75 * extra_taps * vectors;
        if (blocks < 1) return 0.0;
        const auto block_cycles = [&](double extra) {
            return 0.85 * unit.product_cycles(rows / blocks, vectors, extra) + extra * unit.cycles +
                   (12.0 + scaling * rows / blocks * vectors) / layout.product_words(layout.chunk_depth);
        };
        // Only the first block evaluates, and it takes longer if it must keep the weights for others.
        return blocks * block_cycles(0) + (blocks > 1 ? 1.5 : 1) * (block_cycles(evaluating) - block_cycles(0));
    };
    const int last_vectors = unit.vectors_for(layout.site.op.filters) - (layout.panels - 1) * layout.vectors;
    return (layout.panels - 1) * panel_cycles(layout.vectors) + panel_cycles(last_vectors);
}

/// The products of one block. Points that only the larger tiles have are multiplied for those alone.
double product_cycles(const WinogradLayout& layout) {
    const double tiles = static_cast<double>(layout.tiles) / layout.blocks;
    double cycles = 0;
    for (const TileAxis::PointGroup rows : layout.y.point_groups()) {
        for (const TileAxis::PointGroup columns : layout.x.point_groups()) {
            cycles += rows.points * columns.points *
                      point_cycles(layout, tiles * rows.share_of_tiles * columns.share_of_tiles);
        }
    }
    // Half the steps. Fetching the inputs for each panel then outweighs what follows.
    if (layout.rounds) return cycles * layout.mean_depth() / 2;
    // Each block of rows reads a point's weights again, which is a little slower from the second-level cache.
    const double crowding = std::min(1.0, 1.0 * layout.chunk_depth * layout.panel_width / Machine::level1_floats);
    return cycles * layout.mean_depth() * (1 + 0.12 * crowding);
}

/// What raw weights cost a block besides: evaluating each chunk down its columns, and a call for each point.
double raw_cycles(const WinogradLayout& layout, int chunks) {
    if (!layout.keeps_raw_weights) return 0;
    const double line_vectors = 1.0 * layout.unit.vectors_for(layout.site.op.filters) * layout.depth * layout.taps;
    return 4 * layout.unit.cycles * line_vectors * (layout.y.most_points - at_one) +
           40.0 * layout.panels * chunks * layout.points;
}

}  // namespace

double estimate_cycles(const WinogradLayout& layout, const Machine& machine) {
    const VectorUnit& unit = layout.unit;
    const double block_points = 1.0 * layout.y.total_points() * layout.x.total_points() / layout.blocks;
    const double inputs = block_points * layout.input_row_words();
    const double sums = block_points * layout.panel_width;
    const auto weights = static_cast<double>(layout.panels * layout.panel_size());
    const double passing_weights = layout.blocks > machine.threads
                                       ? std::min(weights, machine.level2_floats / 2)
                                       : std::min(weights / layout.panels, machine.level2_floats / 4);
    const double spilt = spilt_share(inputs + sums + passing_weights, machine);

    const double tiles = static_cast<double>(layout.tiles) / layout.blocks;
    const double evaluating = (13 * unit.cycles + (layout.gathers_phases() ? 6 : 0)) / unit.lanes();  // each number
    const double rounding = layout.rounds
                                ? block_points * (unit.rounding_cycles(layout.depth) +
                                                  (layout.padded_depth - layout.input_row_words()) * evaluating)
                                : 0;
    const double transforming = 100 * tiles + inputs * (evaluating + 0.4 * spilt) + rounding;
    const int chunks = divide_up(layout.depth, layout.chunk_depth);
    const double calling = layout.panels * (100.0 * chunks * layout.y.most_points + 100 * tiles);
    const double storing_and_interpolating =
        block_points * unit.vectors_for(layout.site.op.filters) * (2 + 4 * chunks) * unit.cycles;
    const double refetching = 0.11 * layout.panels * inputs * spilt +
                              0.04 * weights * std::min(1.0, spilt_share(weights + inputs + sums, machine));
    // With few tiles, the products wait for the weights.
    const double streaming = 0.2 * weights;
    const double block = std::max(product_cycles(layout), streaming) + raw_cycles(layout, chunks) + calling +
                         storing_and_interpolating + refetching;

    const int weight_readers = layout.blocks >= machine.threads ? 1 : std::min(machine.threads, layout.tasks);
    // Weights in int16 are never raw, so those of a whole network seldom fit in the third-level cache.
    const double first_fetch = (layout.rounds ? 0.6 : Machine::level3_cycles_per_float) * weights / weight_readers;
    return divide_up(layout.blocks, machine.threads) * transforming +
           machine.wall_cycles(layout.blocks * block, layout.tasks) + first_fetch;
}

}  // namespace dusknet::cpu
