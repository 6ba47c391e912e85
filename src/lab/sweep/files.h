#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/dusknet/sweep.h"

// How a sweep's files are read and written. Reading a JSON file throws if it is damaged, or of another version.

namespace dusknet {

/// False also if it cannot be reached.
bool is_there(const std::filesystem::path& path);

std::string bytes_of(const std::filesystem::path& file);

/// Replaces a file at one stroke, unless it already holds just these bytes.
void update_file(const std::filesystem::path& file, std::string_view bytes);
void update_file(const std::filesystem::path& file, const std::vector<std::string>& lines);

/// What a sweep was last asked for. Its folder keeps this, so that it can go on without its cfgs and its data.
struct SweepSettings {
    std::vector<Candidate> candidates;
    std::optional<TaskSummary> task;  // none if nothing is trained
    TimingOptions timing;
    int nwot_images = 8;
    int fronts = 2;
};

/// The names of the candidates that were picked for training.
using Shortlist = std::vector<std::string>;

/// A result, or the reason why there is none. One that has neither is under way.
template <class Value>
struct StoredResult {
    std::string fingerprint;  // of all that it depends on
    std::optional<Value> value;
    std::string failure;
};

/// The file of one result, and the fingerprint that it must have to count. `Value` is an UntrainedScore, a Latency, an
/// Accuracy or a list of strings.
template <class Value>
struct ResultFile {
    std::filesystem::path path;
    std::string fingerprint;

    /// Whatever its fingerprint. Nothing if there is no such file.
    std::optional<StoredResult<Value>> read_any() const;

    /// Empty unless it has this fingerprint.
    StoredResult<Value> read() const {
        std::optional<StoredResult<Value>> stored = read_any();
        return stored && stored->fingerprint == fingerprint ? *std::move(stored) : StoredResult<Value>{};
    }

    void write(const std::optional<Value>& value, const std::string& failure = {}) const;
};

/// The file has no candidate's cfg, warnings or weights.
SweepSettings read_sweep_settings(const std::filesystem::path& file);
void write_sweep_settings(const std::filesystem::path& file, const SweepSettings& settings);

/// `text` as it comes back from these files, in which bytes that are not UTF-8 become U+FFFD.
std::string storable(const std::string& text);

}  // namespace dusknet
