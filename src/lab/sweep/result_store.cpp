#include "lab/sweep/result_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lab/fingerprint.h"
#include "lab/sweep/files.h"
#include "train/checkpoints.h"

namespace dusknet {
namespace {

Fingerprint fingerprint_of(const Candidate& candidate) { return Fingerprint().add_lines(candidate.cfg_lines); }

/// A user may read the estimate, stop the sweep, and ask for less. Nothing worth keeping is lost then.
bool has_hardly_begun(const std::filesystem::path& state) {
    return !is_there(state) || read_state(state).run.latest.seconds < 60;
}

Standing standing_of(const ResultStore& store, const Candidate& candidate) {
    Standing row{.candidate = candidate, .failure = candidate.failure};
    if (!row.failure.empty()) return row;
    const auto take = [&](auto stored) {
        if (row.failure.empty()) row.failure = stored.failure;
        return std::move(stored.value);
    };
    row.score = take(store.score(candidate).read());
    row.latency = take(store.latency(candidate).read());
    row.accuracy = take(store.accuracy(candidate).read());
    // It was timed with untrained weights, which find nothing, and so left NMS with nothing to do.
    if (row.latency && row.accuracy) row.latency->p95_ms += row.accuracy->boxes_ms;
    return row;
}

}  // namespace

ResultFile<UntrainedScore> ResultStore::score(const Candidate& candidate) const {
    return {folder.folder_of(candidate) / "score.json",
            fingerprint_of(candidate).add(std::to_string(settings.nwot_images)).text()};
}

ResultFile<Latency> ResultStore::latency(const Candidate& candidate) const {
    const std::string conditions =
        Fingerprint().add(bench).add(std::to_string(settings.timing.runs.value_or(0))).text();
    return {folder.folder_of(candidate) / fmt::format("latency-{}.json", conditions), fingerprint_of(candidate).text()};
}

ResultFile<Accuracy> ResultStore::accuracy(const Candidate& candidate) const {
    Fingerprint inputs = fingerprint_of(candidate).add(candidate.origin);
    if (settings.task) inputs.add(settings.task->data_fingerprint).add(settings.task->text());
    return {folder.folder_of(candidate) / "accuracy.json", inputs.text()};
}

ResultFile<Shortlist> ResultStore::shortlist() const {
    std::vector<std::string> candidates;
    for (const Candidate& candidate : settings.candidates)
        candidates.push_back(candidate.name + accuracy(candidate).fingerprint);
    std::ranges::sort(candidates);
    const std::string rule =
        fmt::format("{} {} {}", settings.fronts, settings.nwot_images, settings.timing.max_ms.value_or(0));
    return {folder.shortlist(), Fingerprint().add_lines(candidates).add(rule).text()};
}

void ResultStore::protect_training(const Candidate& candidate) const {
    if (!candidate.failure.empty()) return;
    const ResultFile<Accuracy> file = accuracy(candidate);
    const std::optional<StoredResult<Accuracy>> stored = file.read_any();
    if (!stored || stored->fingerprint == file.fingerprint || !stored->failure.empty()) return;
    if (!stored->value && has_hardly_begun(state_path(folder.last_checkpoint_of(candidate)))) return;
    throw Error({folder.path().string()},
                fmt::format("holds {} as trained with another cfg, other data, or other -minutes, -steps or -seed",
                            candidate.name),
                "repeat the earlier command, or choose another folder");
}

Standings ResultStore::standings() const {
    Standings standings{.bench = bench, .task = settings.task, .max_ms = settings.timing.max_ms};
    const Shortlist names = shortlist().read().value.value_or(Shortlist());
    for (const Candidate& candidate : settings.candidates) {
        standings.rows.push_back(standing_of(*this, candidate));
        standings.rows.back().is_shortlisted = std::ranges::count(names, candidate.name) > 0;
    }
    rank(standings);
    return standings;
}

}  // namespace dusknet
