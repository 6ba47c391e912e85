#include "cli/layer_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/table.h"
#include "cli/wording.h"

namespace dusknet::cli {
namespace {

constexpr int bar_width = 10;
constexpr Table::Align right = Table::Align::right;

std::vector<Table::Column> columns(Detail detail) {
    std::vector<Table::Column> result{{"layer", right}, {"kind"}, {"output", right}};
    if (detail == Detail::rates) result.insert(result.end(), {{"kernel"}, {"GFLOP/s", right}, {"moved", right}});
    result.insert(result.end(), {{"ms", right}, {"share", right}, {}});
    return result;
}

/// A layer that costs nothing, such as a head, gets no figures.
std::vector<std::string> cells(const LayerRow& row, double total_ms, Detail detail) {
    std::vector<std::string> result{index_ranges(row.layers), row.kind,
                                    row.layers.empty() ? "" : to_string(row.output)};
    if (row.ms <= 0) return result;
    if (detail == Detail::rates) {
        const std::string rate = row.flops > 0 ? fmt::format("{:.1f}", row.flops / row.ms / 1e6) : "";
        result.insert(result.end(), {row.kernel, rate, with_prefix(row.bytes, "B")});
    }
    result.insert(result.end(), {fmt::format("{:.3f}", row.ms), fmt::format("{:.1f}%", 100 * row.ms / total_ms)});
    return result;
}

}  // namespace

std::string layer_table(std::span<const LayerRow> rows, Detail detail) {
    LayerRow total{.kind = "total"};
    double longest_ms = 0;
    for (const LayerRow& row : rows) {
        total.ms += row.ms;
        total.flops += row.flops;
        total.bytes += row.bytes;
        longest_ms = std::max(longest_ms, row.ms);
    }
    Table table(columns(detail));
    for (const LayerRow& row : rows) {
        std::vector<std::string> line = cells(row, total.ms, detail);
        if (row.ms > 0) line.push_back(bar(row.ms / longest_ms, bar_width));
        table.add(std::move(line));
    }
    table.add_rule();
    table.add(cells(total, total.ms, detail));
    return table.text();
}

}  // namespace dusknet::cli
