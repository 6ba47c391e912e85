#include "lab/sweep/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>
#include <utility>

#include "formats/files/output_file.h"
#include "formats/text.h"
#include "lab/fingerprint.h"
#include "lab/sweep/standings.h"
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

SweepFolder::SweepFolder(Path path) : path_(std::move(path)) {
    // The settings are written first, so they are looked for last: another shard may be starting just now.
    const std::vector<Path> ours = files();
    if (ours.empty() || is_there(settings_file())) return;
    throw Error({path_.string()}, fmt::format("already has {}, but holds no sweep", ours.front().filename().string()),
                "choose another folder");
}

std::vector<SweepFolder::Path> SweepFolder::files() const {
    std::vector<Path> files{results(),          report(),         shortlist(),     winner(".cfg"),
                            winner(".weights"), winner(".names"), winner(".json"), candidates()};
    std::erase_if(files, [](const Path& file) { return !is_there(file); });
    std::error_code ignored;  // another shard may be removing a folder
    std::filesystem::recursive_directory_iterator entry(candidates(), ignored);
    for (; entry != end(entry); entry.increment(ignored)) files.push_back(*entry);
    return files;
}

std::optional<SweepSettings> SweepFolder::read_settings() const {
    if (!is_there(settings_file())) return {};
    const auto alone = lock("settings");
    SweepSettings settings = read_sweep_settings(settings_file());
    for (Candidate& candidate : settings.candidates) {
        if (candidate.failure.empty() && is_there(cfg_of(candidate)))
            candidate.cfg_lines = read_lines(cfg_of(candidate), "a cfg file");
    }
    return settings;
}

void SweepFolder::write_settings(const SweepSettings& settings) const {
    create_output_folder(path_);
    const auto alone = lock("settings");
    write_sweep_settings(settings_file(), settings);
    std::set<std::string> copied_families;
    for (const Candidate& candidate : settings.candidates) {
        if (!candidate.failure.empty()) continue;
        create_output_folder(folder_of(candidate));
        update_file(cfg_of(candidate), candidate.cfg_lines);
        if (!settings.task && candidate.weights && copied_families.insert(candidate.family).second)
            copy_pretrained(candidate);
    }
}

void SweepFolder::copy_pretrained(const Candidate& candidate) const {
    update_file(pretrained(candidate, ".weights"), bytes_of(*candidate.weights));
    if (candidate.names) return update_file(pretrained(candidate, ".names"), bytes_of(*candidate.names));
    std::error_code ignored;
    std::filesystem::remove(pretrained(candidate, ".names"), ignored);
}

std::unique_ptr<FileLock> SweepFolder::lock(std::string_view name) const {
    while (true) {
        auto claim = std::make_unique<FileLock>(path_ / fmt::format(".{}.lock", name));
        if (!claim->is_contested()) return claim;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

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
                fmt::format("holds {} as trained with another cfg, other data, or other minutes, steps or seed",
                            candidate.name),
                "repeat the earlier sweep, or choose another folder");
}

SweepResult ResultStore::standings() const {
    SweepResult standings{.bench = bench, .task = settings.task, .max_ms = settings.timing.max_ms};
    const Shortlist names = shortlist().read().value.value_or(Shortlist());
    for (const Candidate& candidate : settings.candidates) {
        standings.rows.push_back(standing_of(*this, candidate));
        standings.rows.back().is_shortlisted = std::ranges::count(names, candidate.name) > 0;
    }
    rank(standings);
    return standings;
}

}  // namespace dusknet
