#include "lab/sweep/publish.h"

#include <fmt/core.h>

#include "formats/csv.h"
#include "lab/json.h"
#include "lab/page.h"
#include "lab/sweep/files.h"
#include "lab/sweep/winner_files.h"

namespace dusknet {
namespace {

using nlohmann::json;

constexpr std::array columns{"name",         "family",     "depth",      "width",        "input_width",
                             "input_height", "pretrained", "latency_ms", "total_ms",     "p95_ms",
                             "runs",         "macs",       "parameters", "memory_bytes", "nwot",
                             "nwot_front",   "map",        "map_low",    "map_high",     "map50",
                             "map_front",    "steps",      "status",     "error",        "busy"};

/// The double with the same shortest digits: 0.33, and not 0.33000001.
json as_typed(std::optional<float> value) { return value ? json::parse(fmt::format("{}", *value)) : json(); }

double rounded(double value) { return std::round(value * 1e6) / 1e6; }

json row_json(const Standing& row) {
    const Candidate& candidate = row.candidate;
    json cells{{"name", candidate.name},
               {"family", candidate.family},
               {"depth", as_typed(candidate.depth)},
               {"width", as_typed(candidate.width)},
               {"pretrained", candidate.is_pretrained ? 1 : 0},
               {"status", row.status()},
               {"error", row.failure}};
    if (candidate.size != Size{})
        cells.update({{"input_width", candidate.size.width}, {"input_height", candidate.size.height}});
    if (const auto& latency = row.latency) {
        cells.update({{"latency_ms", rounded(latency->forward_ms)},
                      {"total_ms", rounded(latency->total_ms)},
                      {"p95_ms", rounded(latency->p95_ms)},
                      {"runs", latency->runs},
                      {"busy", latency->is_busy ? 1 : 0},
                      {"memory_bytes", latency->memory_bytes}});
    }
    if (const auto& score = row.score) {
        cells.update({{"macs", std::llround(score->macs)}, {"parameters", score->parameters}});
        if (score->nwot) cells["nwot"] = rounded(*score->nwot);
    }
    if (const auto& accuracy = row.accuracy) {
        const auto [low, high] = interval_of(accuracy->resampled);
        cells.update({{"map", rounded(accuracy->map)},
                      {"map_low", rounded(low)},
                      {"map_high", rounded(high)},
                      {"map50", rounded(accuracy->map50)},
                      {"steps", accuracy->steps}});
    }
    if (row.nwot_front > 0) cells["nwot_front"] = row.nwot_front;
    if (row.map_front > 0) cells["map_front"] = row.map_front;
    return cells;
}

std::string cell_text(const json& cell) {
    if (cell.is_string()) return inert_cell(cell);
    if (cell.is_number_float()) return fmt::format("{}", cell.get<double>());
    return cell.is_null() ? "" : cell.dump();
}

std::string results_csv(const json& rows) {
    std::vector<std::string> cells(columns.begin(), columns.end());
    std::string text = csv_line(cells);
    for (const json& row : rows) {
        std::ranges::transform(columns, cells.begin(),
                               [&](const char* key) { return cell_text(row.value(key, json())); });
        text += csv_line(cells);
    }
    return text;
}

}  // namespace

Standings publish(const ResultStore& store) {
    const SweepFolder& folder = store.folder;
    const auto alone = folder.lock("results");  // or a shard might replace a newer table with its older one
    Standings standings = store.standings();
    json rows = json::array();
    for (const Standing& row : standings.rows) {
        if (!row.awaits_measuring()) rows.push_back(row_json(row));
    }
    update_file(folder.results(), results_csv(rows));
    const json content{{"rows", rows},
                       {"candidates", standings.rows.size()},
                       {"bench", standings.bench},
                       {"max_ms", as_typed(standings.max_ms)},
                       {"training", standings.task ? json(standings.task->text()) : json()}};
    update_file(folder.report(), html_page(PageKind::sweep, json_text(content)));
    write_winner(folder, standings.winner());
    return standings;
}

}  // namespace dusknet
