#include "lab/sweep/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files/input_file.h"
#include "formats/files/output_file.h"
#include "formats/version.h"
#include "lab/json.h"

namespace dusknet {

namespace fs = std::filesystem;
using nlohmann::json;

// The JSON library looks for these in the namespace of their types.
inline namespace api {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resolution, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, name, family, depth, width, size, origin, is_pretrained, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingBudget, minutes, steps, seed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskSummary, data_fingerprint, train_images, valid_images, budget)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingOptions, runs, max_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UntrainedScore, macs, parameters, nwot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Latency, runs, forward_ms, total_ms, p95_ms, memory_bytes, is_busy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Accuracy, map, map50, resampled, steps, boxes_ms)
}  // namespace api

namespace {

constexpr int current_version = 1;

Error damaged(const fs::path& file) {
    return {{file.string()}, "is damaged, or not a sweep's", "remove it, or choose another folder"};
}

template <class Convert>
auto read_json(const fs::path& file, const Convert& convert) {
    try {
        const json content = parse_json(bytes_of(file));
        require_version({file.string()}, content.at("version"), current_version);
        return convert(content);
    } catch (const json::exception&) {
        throw damaged(file);
    }
}

void write_json(const fs::path& file, json content) {
    content["version"] = current_version;
    update_file(file, json_text(content) + "\n");
}

/// A candidate's name and family become the names of files, which must stay in the sweep's folder.
bool has_safe_names(const Candidate& candidate) {
    return !candidate.failure.empty() ||
           ((candidate.name + candidate.family).find('/') == std::string::npos && candidate.name != "..");
}

}  // namespace

bool is_there(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

std::string bytes_of(const fs::path& file) {
    InputFile input(file, "a file of a sweep");
    return input.read(input.size());
}

void update_file(const fs::path& file, std::string_view bytes) {
    if (is_there(file) && bytes_of(file) == bytes) return;
    OutputFile output(file);
    output.write(bytes);
    output.sync();
    output.commit();
}

void update_file(const fs::path& file, const std::vector<std::string>& lines) {
    update_file(file, fmt::format("{}\n", fmt::join(lines, "\n")));
}

template <class Value>
std::optional<StoredResult<Value>> ResultFile<Value>::read_any() const {
    if (!is_there(path)) return {};
    const StoredResult<Value> stored = read_json(path, [](const json& content) {
        return StoredResult<Value>{.fingerprint = content.at("terms"),
                                   .value = content.at("value").get<std::optional<Value>>(),
                                   .failure = content.at("failure")};
    });
    if constexpr (std::is_same_v<Value, Accuracy>) {
        if (stored.value && stored.value->resampled.empty()) throw damaged(path);
    } else if constexpr (std::is_same_v<Value, Latency>) {
        if (stored.value && (stored.value->runs <= 0 || stored.value->p95_ms <= 0)) throw damaged(path);
    }
    return stored;
}

template <class Value>
void ResultFile<Value>::write(const std::optional<Value>& value, const std::string& failure) const {
    write_json(path, {{"terms", fingerprint}, {"value", value}, {"failure", failure}});
}

template struct ResultFile<UntrainedScore>;
template struct ResultFile<Latency>;
template struct ResultFile<Accuracy>;
template struct ResultFile<Shortlist>;

SweepSettings read_sweep_settings(const fs::path& file) {
    SweepSettings settings;
    read_json(file, [&](const json& content) {
        content.at("designs").get_to(settings.candidates);
        content.at("course").get_to(settings.task);
        content.at("timing").get_to(settings.timing);
        content.at("nwot_images").get_to(settings.nwot_images);
        content.at("fronts").get_to(settings.fronts);
    });
    const bool is_sound = !settings.candidates.empty() && std::ranges::all_of(settings.candidates, has_safe_names) &&
                          settings.nwot_images >= 1 && settings.timing.runs.value_or(1) >= 1;
    if (!is_sound) throw damaged(file);
    return settings;
}

void write_sweep_settings(const fs::path& file, const SweepSettings& settings) {
    write_json(file, {{"designs", settings.candidates},
                      {"course", settings.task},
                      {"timing", settings.timing},
                      {"nwot_images", settings.nwot_images},
                      {"fronts", settings.fronts}});
}

std::string storable(const std::string& text) { return json::parse(json_text(text)); }

}  // namespace dusknet
