#include "backends/cpu/winograd_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace dusknet::cpu {
namespace {

bool applies(const ConvolutionSite& site) {
    const auto& [y, x] = site.op.window;
    const Window pool = site.pool();
    return site.op.groups == 1 && y.dilation == 1 && x.dilation == 1 && y.taps == x.taps && y.stride == x.stride &&
           x.taps > x.stride && pool.y.taps == pool.x.taps && site.convolved().pixels() > 1;
}

/// Block counts that give blocks of a few useful sizes, and that divide the threads or are a multiple of them.
std::set<int> block_counts(int tiles, int threads) {
    std::set<int> counts;
    for (const int block_tiles : {4, 6, 8, 12, 18, 28, 42, 56, 84}) {
        int count = divide_up(tiles, block_tiles);
        while (count % threads != 0 && threads % count != 0) ++count;
        counts.insert(std::min(tiles, count));
    }
    return counts;
}

/// The cycles to move a float of a working set of `floats`, beyond what the first-level cache would take.
double traffic_cycles(double floats, const Machine& machine) {
    if (floats <= Machine::level1_floats) return 0;
    const double spilt = std::clamp(floats / machine.level2_floats - 0.6, 0.0, 1.0);
    return Machine::level2_cycles_per_float + spilt * Machine::level3_cycles_per_float;
}

}  // namespace

int WinogradLayout::raw_chunk_depth() const {
    return round_up((getenv("CHUNK") ? atoi(getenv("CHUNK")) : 2048) / (vectors * unit.lanes()), unit.lanes());
}

double WinogradLayout::cycles(const Machine& machine) const {
    const double tiles_per_block = static_cast<double>(tiles) / blocks;
    const int depth_vectors = unit.vectors_for(depth);
    const int filter_vectors = unit.vectors_for(site.op.filters);
    const int chunks = divide_up(depth, chunk_depth);

    // Points that only the larger tiles have are multiplied for those alone.
    double products = 0;
    double tile_points = 0;
    for (const bool extra_row : {false, true}) {
        for (const bool extra_column : {false, true}) {
            const int count = (extra_row ? y.most_points() - y.least_points() : y.least_points()) *
                              (extra_column ? x.most_points() - x.least_points() : x.least_points());
            const double share = (extra_row ? y.large_share() : 1) * (extra_column ? x.large_share() : 1);
            const int rows = static_cast<int>(std::ceil(share * tiles_per_block));
            const auto panel = [&](int width) {
                const double overhead = chunks * 10 + depth_vectors * 2;
                return unit.panel_cycles(rows, ProductJob::most_rows(unit.kernels->registers, width), width, depth,
                                         overhead) +
                       chunks * rows * width * unit.cycles;
            };
            products += count * ((panels - 1) * panel(vectors) + panel(filter_vectors - (panels - 1) * vectors));
            tile_points += count * share;
        }
    }

    const double weights = static_cast<double>(panels * panel_size());
    const double block_inputs = tiles_per_block * tile_points * depth_vectors * unit.lanes();
    const double block_sums = tiles_per_block * tile_points * panel_width;
    const double working_set =
        block_inputs + block_sums + (blocks > machine.threads ? std::min(weights, machine.level2_floats / 2) : 0);
    const double traffic = traffic_cycles(working_set, machine);

    const double input = tiles_per_block * (depth_vectors * (tile_points * 5.5 * unit.cycles + 40) +
                                            (gathers_phases() ? tile_points * stride * 3 : 0) + 60) +
                         block_inputs * traffic;
    const double output = tiles_per_block * (filter_vectors * (tile_points * 4 * unit.cycles + 40) + panels * 60) +
                          panels * block_sums * traffic;
    const double transforming =
        keeps_raw_weights
            ? (4.0 * taps * (y.most_points() - 2) +
               1.0 * points * divide_up(block_tiles, ProductJob::most_rows(unit.kernels->registers, vectors))) *
                  unit.cycles * depth * filter_vectors
            : 0;
    const double fetching = weights * (weights > machine.level2_floats / 2 ? Machine::level3_cycles_per_float
                                                                           : Machine::level2_cycles_per_float);
    const double multiplying =
        std::max(products + transforming, fetching) + 0.2 * fetching + 0.1 * panels * block_inputs * traffic;
    const double first_fetch = 0.3 * weights * Machine::memory_cycles_per_float;
    const int inputs_per_core = divide_up(blocks, machine.threads);
    return inputs_per_core * input + machine.wall_cycles(blocks * (multiplying + output), tasks) + first_fetch;
}

std::string WinogradLayout::describe() const {
    return fmt::format("winograd F({}x{},{}) {} t{}{}{}", x.most_points() - x.taps + 1, y.most_points() - y.taps + 1,
                       x.taps, unit.describe(vectors), block_tiles, splits_blocks ? " split" : "",
                       keeps_raw_weights ? " raw" : "");
}

std::vector<WinogradLayout> winograd_layouts(const ConvolutionSite& site, const Machine& machine) {
    std::vector<WinogradLayout> layouts;
    if (!applies(site)) return layouts;
    const int taps = divide_up(site.op.window.x.taps, site.op.window.x.stride);
    const Window pool = site.pool();
    const int most_windows = (max_winograd_points - taps + 1) / pool.x.taps;

    const auto add_blockings = [&](const VectorUnit& unit, TileAxis y, TileAxis x, int vectors) {
        for (const int blocks : block_counts(y.tiles * x.tiles, machine.threads)) {
            const bool splits =
                blocks < 4 * machine.threads && machine.threads > 1 && site.op.filters > vectors * unit.lanes();
            const WinogradLayout transformed{site, unit, y, x, vectors, blocks, splits, false};
            const auto size = static_cast<double>(transformed.transformed_size());
            const bool may_stay_raw = taps <= ProductJob::max_taps;
            if (size <= Machine::level3_floats || !may_stay_raw) layouts.push_back(transformed);
            if (size > machine.level2_floats / 4 && may_stay_raw)
                layouts.push_back({site, unit, y, x, vectors, blocks, splits, true});
        }
    };
    for (const VectorUnit& unit : machine.units) {
        // A narrower unit can only gain where the widest has idle lanes.
        const int widest = machine.units.front().lanes();
        if (unit.lanes() < widest &&
            (2 * unit.lanes() < widest || (site.op.filters % widest == 0 && site.input.shape.channels % widest == 0)))
            continue;
        int last_tiles = 0;
        for (int windows = most_windows; windows > 0 && windows * pool.x.taps > 1; --windows) {
            const TileAxis y{site.output.height, pool.y, taps, divide_up(site.output.height, windows)};
            const TileAxis x{site.output.width, pool.x, taps, divide_up(site.output.width, windows)};
            if (std::exchange(last_tiles, y.tiles * x.tiles) == y.tiles * x.tiles) continue;
            const int widest_useful =
                std::min(unit.vectors_for(site.op.filters), widest_panel(unit.kernels->registers));
            for (int vectors = 1; vectors <= widest_useful; ++vectors) add_blockings(unit, y, x, vectors);
        }
    }
    return layouts;
}

}  // namespace dusknet::cpu
