#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/files/file_lock.h"
#include "lab/sweep/files.h"

namespace dusknet {

/// Where a sweep keeps its files, which docs/lab.md lists. Each result is a file of its own that appears whole, so a
/// kill loses only the one under way, and several processes can share the folder.
class SweepFolder {
public:
    using Path = std::filesystem::path;

    /// Writes nothing yet. Throws if the folder is not a sweep's, but has files that a sweep would replace.
    explicit SweepFolder(Path path);

    const Path& path() const { return path_; }
    Path results() const { return path_ / "results.csv"; }
    Path report() const { return path_ / "report.html"; }
    Path shortlist() const { return path_ / "shortlist.json"; }
    Path winner(const char* extension) const { return (path_ / "winner").concat(extension); }

    Path folder_of(const Candidate& candidate) const { return candidates() / candidate.name; }
    Path cfg_of(const Candidate& candidate) const { return folder_of(candidate) / "model.cfg"; }
    Path names_of(const Candidate& candidate) const { return folder_of(candidate) / "model.names"; }
    Path checkpoints_of(const Candidate& candidate) const { return folder_of(candidate) / "training"; }
    Path last_checkpoint_of(const Candidate& candidate) const {
        return checkpoints_of(candidate) / "model_last.weights";
    }
    Path weights_of(const Candidate& candidate) const { return checkpoints_of(candidate) / "model_final.weights"; }

    /// The copy of a pretrained family's ".weights" or ".names", in a sweep that trains nothing.
    Path pretrained(const Candidate& candidate, const char* extension) const {
        return (candidates() / candidate.family).concat(extension);
    }

    /// Those that are there already, and that a sweep may replace or remove.
    std::vector<Path> files() const;

    /// With each candidate's cfg, but without the paths of any weights. Nothing if no sweep has been started here.
    std::optional<SweepSettings> read_settings() const;

    /// Also writes each candidate's cfg, and copies the pretrained files.
    void write_settings(const SweepSettings& settings) const;

    /// Waits for any other process that holds the lock of this name.
    std::unique_ptr<FileLock> lock(std::string_view name) const;

private:
    Path settings_file() const { return path_ / "sweep.json"; }
    Path candidates() const { return path_ / "candidates"; }
    void copy_pretrained(const Candidate& candidate) const;

    Path path_;
};

/// Gives each result of a sweep its file and its fingerprint. So a result that was made from another cfg, other data or
/// other settings, or timed on another kind of machine, is never mistaken for the one that is wanted.
struct ResultStore {
    SweepFolder folder;
    SweepSettings settings;
    std::string bench;  // see `describe_bench`

    ResultFile<UntrainedScore> score(const Candidate& candidate) const;
    ResultFile<Latency> latency(const Candidate& candidate) const;
    ResultFile<Accuracy> accuracy(const Candidate& candidate) const;

    /// It does not depend on the machine, so a sweep that is timed again elsewhere keeps its trained candidates.
    ResultFile<Shortlist> shortlist() const;

    /// Throws if the folder has a training of this candidate with another fingerprint, which is finished or has run for
    /// a minute. That work would be lost.
    void protect_training(const Candidate& candidate) const;

    /// As the folder has them now, including the work of other processes.
    SweepResult standings() const;
};

}  // namespace dusknet
