#include "backends/cpu/winograd/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include "backends/cpu/pixels.h"

namespace dusknet::cpu {
namespace {

static_assert(PostOps::largest_pool <= 4, "the output transform pools only by 2, 3 or 4");

bool applies(const ConvolutionSite& site) {
    constexpr int largest_filter = 1 << 20;  // keeps the offsets within a block in an int
    const auto& [y, x] = site.op.window;
    const Window pool = site.pool();
    if (site.is_integer() && (x.taps != integer_winograd_taps || x.stride != 1)) return false;
    return site.op.groups == 1 && y.dilation == 1 && x.dilation == 1 && y.taps == x.taps && y.stride == x.stride &&
           x.taps > x.stride && int64_t{x.taps} * x.taps * words_of_pixel(site.input) <= largest_filter &&
           pool.y.taps == pool.x.taps && site.convolved().pixels() > 1;
}

/// The widest unit, and the next if the widest would have idle lanes.
std::span<const VectorUnit> useful_units(const ConvolutionSite& site, std::span<const VectorUnit> units) {
    if (units.empty()) return units;
    const int lanes = units.front().lanes();
    const bool fills_lanes = site.op.filters % lanes == 0 && site.input.shape.channels % lanes == 0;
    return units.first(fills_lanes || lanes < 16 || units.size() == 1 ? 1 : 2);
}

/// The tilings with the largest tiles. Smaller ones only pay where they let the weights stay in the cache.
std::vector<std::array<TileAxis, 2>> useful_tilings(const ConvolutionSite& site) {
    constexpr size_t most_tilings = 4;
    const int taps = divide_up(site.op.window.x.taps, site.op.window.x.stride);
    const Window pool = site.pool();
    std::vector<std::array<TileAxis, 2>> tilings;
    const int most_points = site.is_integer() ? max_integer_winograd_points : max_winograd_points;
    for (int windows = (most_points - taps + 1) / pool.x.taps;
         windows * pool.x.taps > 1 && tilings.size() < most_tilings; --windows) {
        const TileAxis y{site.output.height, pool.y, taps, divide_up(site.output.height, windows)};
        const TileAxis x{site.output.width, pool.x, taps, divide_up(site.output.width, windows)};
        if (tilings.empty() || y.tiles > tilings.back()[0].tiles || x.tiles > tilings.back()[1].tiles)
            tilings.push_back({y, x});
    }
    return tilings;
}

/// Counts that give blocks of a few useful sizes, and that divide the threads or are a multiple of them.
std::set<int> block_counts(int tiles, int threads) {
    std::set<int> counts;
    for (const int block_tiles : {4, 8, 12, 18, 28, 42, 84}) {
        int count = divide_up(tiles, block_tiles);
        while (count % threads != 0 && threads % count != 0) ++count;
        counts.insert(std::min(tiles, count));
    }
    return counts;
}

void add_layouts(const ConvolutionSite& site, const VectorUnit& unit, const std::array<TileAxis, 2>& tiling,
                 const Machine& machine, std::vector<WinogradLayout>& layouts) {
    const auto& [y, x] = tiling;
    const int widest = std::min(unit.vectors_for(site.op.filters), widest_panel(unit.registers()));
    for (const int blocks : block_counts(y.tiles * x.tiles, machine.threads)) {
        for (int vectors = 1; vectors <= widest; ++vectors) {
            const bool splits =
                blocks < 4 * machine.threads && machine.threads > 1 && site.op.filters > vectors * unit.lanes();
            const WinogradLayout transformed{site, unit, y, x, vectors, blocks, splits, false};
            const auto size = static_cast<double>(transformed.panels * transformed.panel_size());
            const bool may_stay_raw = x.taps <= ProductJob::max_taps;
            if (transformed.rounds) {
                if (transformed.depth <= deepest_int16_product && size <= Machine::level3_floats)
                    layouts.push_back(transformed);
                continue;
            }
            if (!may_stay_raw || size <= Machine::level3_floats) layouts.push_back(transformed);
            if (may_stay_raw && size > std::min(machine.level2_floats / 4, Machine::level3_floats))
                layouts.push_back({site, unit, y, x, vectors, blocks, splits, true});
        }
    }
}

}  // namespace

std::string WinogradLayout::describe() const {
    return fmt::format("winograd F({}x{},{}) {} t{}{}{}{}", x.most_points - taps + 1, y.most_points - taps + 1, taps,
                       unit.describe(vectors), block_tiles, splits_blocks ? " split" : "",
                       keeps_raw_weights ? " raw" : "", site.is_integer() || rounds ? " int16" : "");
}

double WinogradLayout::work_share() const {
    const double direct = static_cast<double>(convolved.pixels()) * site.op.window.taps() * pixel_words;
    return mean_depth() * y.total_points() * x.total_points() / direct;
}

std::vector<WinogradLayout> winograd_layouts(const ConvolutionSite& site, const Machine& machine) {
    std::vector<WinogradLayout> layouts;
    if (!applies(site)) return layouts;
    const auto add_units = [&](std::span<const VectorUnit> units) {
        for (const VectorUnit& unit : useful_units(site, units)) {
            for (const auto& tiling : useful_tilings(site)) add_layouts(site, unit, tiling, machine, layouts);
        }
    };
    add_units(machine.units_for(site.input.element));
    if (!site.is_integer()) add_units(machine.int16_units);
    return layouts;
}

}  // namespace dusknet::cpu
