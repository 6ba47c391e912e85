#include "api/dusknet/pareto.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "core/bounds.h"
#include "core/error.h"
#include "formats/csv_numbers.h"
#include "formats/text.h"

namespace dusknet {
namespace {

/// A spreadsheet's totals would end every first front, and its averages could push real rows off it.
void drop_closing_summaries(CsvTable& table, Listener& listener) {
    constexpr std::array<std::string_view, 6> titles{"total", "totals", "grand total", "sum", "average", "mean"};
    for (; !table.rows.empty(); table.rows.pop_back()) {
        const CsvRow& row = table.rows.back();
        const std::string& title = row.cells.front();
        if (std::ranges::count(titles, lower_case(title.substr(0, title.find_last_not_of(':') + 1))) == 0) return;
        listener.note(fmt::format("left out line {}, {}, as a summary of the others", row.line, in_quotes(title)));
    }
}

std::vector<TradeOff> points_of(const CsvTable& table) {
    const std::vector<std::optional<double>> costs = column_numbers(table, table.columns[0]);
    const std::vector<std::optional<double>> gains = column_numbers(table, table.columns[1]);
    std::vector<TradeOff> points;
    for (size_t row = 0; row < table.rows.size(); ++row) points.push_back({costs[row], gains[row]});
    return points;
}

}  // namespace

std::vector<int> api::pareto_fronts(const std::vector<TradeOff>& points) {
    std::vector<size_t> order;
    for (size_t index = 0; index < points.size(); ++index) {
        if (points[index].cost && points[index].gain) order.push_back(index);
    }
    std::ranges::sort(order, {}, [&](size_t index) { return std::pair(*points[index].cost, -*points[index].gain); });

    // In that order, a front's latest member has its highest gain, so it alone decides whether the front beats a point.
    // If one front does, so do all before it, which allows a binary search.
    std::vector<TradeOff> latest;
    std::vector<int> fronts(points.size());
    for (const size_t index : order) {
        const TradeOff& point = points[index];
        const auto beats = [&](const TradeOff& member) {
            return member.gain > point.gain || (member.gain == point.gain && member.cost < point.cost);
        };
        const size_t front = std::ranges::partition_point(latest, beats) - latest.begin();
        latest.resize(std::max(latest.size(), front + 1));
        latest[front] = point;
        fronts[index] = static_cast<int>(front) + 1;
    }
    return fronts;
}

ParetoResult api::pareto(const ParetoOptions& options, Listener& listener) try {
    require_within("fronts", options.fronts, 1, INT_MAX);
    CsvTable table = read_csv(options.table, std::array{options.cost, options.gain});
    drop_closing_summaries(table, listener);
    const std::vector<TradeOff> points = points_of(table);
    const std::vector<int> fronts = pareto_fronts(points);

    ParetoResult result{table.header.cells, table.separator};
    for (size_t row = 0; row < fronts.size(); ++row) {
        if (fronts[row] == 0 || fronts[row] > options.fronts) continue;
        result.rows.push_back({fronts[row], *points[row].cost, *points[row].gain, std::move(table.rows[row].cells)});
    }
    if (result.rows.empty()) {
        throw Error({table.file},
                    fmt::format("no row has both {} and {}", in_quotes(options.cost), in_quotes(options.gain)),
                    "choose columns with numbers");
    }
    std::stable_sort(result.rows.begin(), result.rows.end(), [](const ParetoRow& a, const ParetoRow& b) {
        return std::pair(a.front, a.cost) < std::pair(b.front, b.cost);
    });
    if (const int64_t gaps = std::ranges::count(fronts, 0); gaps > 0)
        listener.note(fmt::format("left out {} without a number in both columns", counted(gaps, "row")));
    return result;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
