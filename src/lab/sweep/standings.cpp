#include "lab/sweep/standings.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "api/dusknet/pareto.h"
#include "core/percentile.h"
#include "train/model_selection.h"

namespace dusknet {
namespace {

void mark_fronts(std::vector<Standing>& rows) {
    std::vector<TradeOff> by_nwot(rows.size());
    std::vector<TradeOff> by_map(rows.size());
    for (size_t index = 0; index < rows.size(); ++index) {
        const Standing& row = rows[index];
        if (!row.is_eligible()) continue;
        by_nwot[index] = {row.latency->forward_ms, row.score->nwot};
        if (row.accuracy) by_map[index] = {row.latency->forward_ms, row.accuracy->map};
    }
    const std::vector<int> nwot_fronts = pareto_fronts(by_nwot);
    const std::vector<int> map_fronts = pareto_fronts(by_map);
    for (size_t index = 0; index < rows.size(); ++index) {
        rows[index].nwot_front = nwot_fronts[index];
        rows[index].map_front = map_fronts[index];
    }
}

/// The last point of a first front has the highest gain.
Standing* top_of_front(std::vector<Standing>& rows, int Standing::*front) {
    Standing* top = nullptr;
    for (Standing& row : rows) {
        if (row.*front == 1 && (top == nullptr || row.latency->forward_ms > top->latency->forward_ms)) top = &row;
    }
    return top;
}

/// Also marks the ties.
Standing* fastest_tied_with_best(std::vector<Standing>& rows) {
    Standing* const best = top_of_front(rows, &Standing::map_front);
    Standing* fastest = best;
    for (Standing& row : rows) {
        row.ties_with_best =
            row.map_front > 0 && !leads_beyond_noise(best->accuracy->resampled, row.accuracy->resampled);
        if (row.ties_with_best && row.latency->forward_ms < fastest->latency->forward_ms) fastest = &row;
    }
    return fastest;
}

}  // namespace

ConfidenceInterval api::interval_of(const std::vector<double>& resampled) {
    return {percentile_of(resampled, 2.5), percentile_of(resampled, 97.5)};
}

std::string Standing::status() const {
    if (!failure.empty()) return "failed";
    if (is_too_slow) return "too slow";
    if (is_in_doubt) return "in doubt";
    if (is_winner) return "winner";
    if (accuracy) return ties_with_best ? "tied" : "trained";
    return is_shortlisted ? "shortlisted" : "scored";
}

const Standing* SweepResult::winner() const {
    const auto found = std::ranges::find_if(rows, &Standing::is_winner);
    return found == rows.end() ? nullptr : &*found;
}

void rank(SweepResult& standings) {
    std::vector<Standing>& rows = standings.rows;
    for (Standing& row : rows) {
        const bool is_over = row.latency && standings.max_ms && row.latency->p95_ms > *standings.max_ms;
        (row.was_timed_busy() ? row.is_in_doubt : row.is_too_slow) = is_over;
    }
    mark_fronts(rows);
    Standing* const leader = standings.task ? fastest_tied_with_best(rows) : top_of_front(rows, &Standing::nwot_front);
    const auto is_open = [](const Standing& row) {
        return row.awaits_measuring() || row.awaits_training() || row.is_in_doubt;
    };
    if (leader != nullptr && std::ranges::none_of(rows, is_open)) leader->is_winner = true;
}

Shortlist shortlist_of(const SweepResult& standings, int fronts) {
    std::vector<const Standing*> picked;
    std::set<std::tuple<double, double, int64_t>> networks;  // two depths may round to the same one
    for (const Standing& row : standings.rows) {
        if (!row.is_eligible()) continue;
        const bool is_near_front = row.nwot_front > 0 && row.nwot_front <= fronts;
        if (row.candidate.is_pretrained ||
            (is_near_front && networks.emplace(*row.score->nwot, row.score->macs, row.score->parameters).second)) {
            picked.push_back(&row);
        }
    }
    std::stable_sort(picked.begin(), picked.end(),
                     [](const Standing* a, const Standing* b) { return a->score->nwot > b->score->nwot; });
    Shortlist names;
    for (const Standing* row : picked) names.push_back(row->candidate.name);
    return names;
}

}  // namespace dusknet
