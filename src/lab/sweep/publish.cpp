#include "lab/sweep/publish.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/csv.h"
#include "lab/fingerprint.h"
#include "lab/json.h"
#include "pages/page.h"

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
    if (candidate.size.width > 0)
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

namespace fs = std::filesystem;
using Fingerprints = std::vector<std::string>;

/// The fingerprints of all that has ever been written as a winner's file. Each is recorded first and never removed, so
/// even after a kill, no file of ours looks like one that the user has edited.
ResultFile<Fingerprints> record_of(const SweepFolder& folder) { return {folder.winner(".json"), "files"}; }

Fingerprints written_to(const SweepFolder& folder) { return record_of(folder).read().value.value_or(Fingerprints()); }

std::string fingerprint_of_bytes(const std::string& bytes) { return Fingerprint().add(bytes).text(); }

void copy_and_record(const SweepFolder& folder, const fs::path& source, const fs::path& copy) {
    const std::string bytes = bytes_of(source);
    Fingerprints written = written_to(folder);
    if (const std::string fingerprint = fingerprint_of_bytes(bytes); std::ranges::count(written, fingerprint) == 0) {
        written.push_back(fingerprint);
        record_of(folder).write(written);
    }
    update_file(copy, bytes);
}

/// Each is empty if the winner has no such file.
struct WinnerSources {
    fs::path cfg;
    fs::path weights;
    fs::path names;
};

WinnerSources sources_of(const SweepFolder& folder, const Standing& winner) {
    const Candidate& candidate = winner.candidate;
    if (winner.accuracy) {
        return {.cfg = folder.cfg_of(candidate),
                .weights = folder.weights_of(candidate),
                .names = folder.names_of(candidate)};
    }
    const auto pretrained = [&](const char* extension) {
        const fs::path file = folder.pretrained(candidate, extension);
        return candidate.is_pretrained && is_there(file) ? file : fs::path();
    };
    return {.cfg = folder.cfg_of(candidate), .weights = pretrained(".weights"), .names = pretrained(".names")};
}

/// Copies the winner's cfg, weights and names to the top of the folder, and removes those that it lacks. `winner` may
/// be null. The caller holds the lock of the results.
ModelSource write_winner(const SweepFolder& folder, const Standing* winner) {
    const auto update = [&](const char* extension, const fs::path& source) {
        if (!source.empty()) return copy_and_record(folder, source, folder.winner(extension));
        std::error_code ignored;
        fs::remove(folder.winner(extension), ignored);
    };
    const WinnerSources sources = winner != nullptr ? sources_of(folder, *winner) : WinnerSources{};
    update(".cfg", sources.cfg);
    update(".weights", sources.weights);
    update(".names", sources.names);
    return {sources.cfg.empty() ? fs::path() : folder.winner(".cfg"),
            sources.weights.empty() ? fs::path() : folder.winner(".weights")};
}

}  // namespace

SweepResult publish(const ResultStore& store) {
    const SweepFolder& folder = store.folder;
    const auto alone = folder.lock("results");  // or a shard might replace a newer table with its older one
    SweepResult standings = store.standings();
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
    standings.table = folder.results();
    standings.report = folder.report();
    standings.winner_files = write_winner(folder, standings.winner());
    return standings;
}

void protect_edited_winner(const SweepFolder& folder) {
    const auto alone = folder.lock("results");
    const Fingerprints written = written_to(folder);
    for (const char* extension : {".cfg", ".weights", ".names"}) {
        const fs::path file = folder.winner(extension);
        if (!is_there(file) || std::ranges::count(written, fingerprint_of_bytes(bytes_of(file))) > 0) continue;
        throw Error({file.string()}, "is not as the sweep wrote it, and would be replaced", "move it, or rename it");
    }
}

}  // namespace dusknet
