#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "formats/files/file_lock.h"
#include "formats/files/output_file.h"
#include "graph/parameter_store.h"
#include "train/history.h"

namespace dusknet {

/// What a run has been asked for, so that it can be resumed with no options. State files hold it as it is in memory.
struct RunTerms {
    uint64_t seed = 0;
    int steps = 0;      // 0: the cfg's
    float minutes = 0;  // the budget that `steps` was fitted to, if any
    Size size;          // 0x0: the cfg's
    int measures_map = 0;
    int map_epochs = 0;  // 0: as often as is cheap
};

/// With the arrays and the optimiser's state, all that is needed to go on. Every random number follows from the seed
/// and the step.
struct RunState {
    RunTerms terms;
    TrainingStep latest;
    std::vector<TrainingStep> history;  // the first step, every evaluation, and evenly spaced others
};

struct SavedState {
    uint32_t weights_checksum = 0;
    RunState run;
    std::vector<float> optimizer;
};

/// Identifies the content of a .weights file.
uint32_t weights_checksum(const ParameterStore& store, int64_t seen);

/// `run` belongs with the arrays in `store`.
void write_state(OutputFile& file, const ParameterStore& store, const RunState& run,
                 std::span<const std::span<float>> optimizer);

/// Throws if the file is damaged, or of another version.
SavedState read_state(const std::filesystem::path& path);

/// The state file of a .weights file.
std::filesystem::path state_path(const std::filesystem::path& weights);

/// Where a new state waits while its weights are written, so that whichever weights are there have their state.
std::filesystem::path pending_state_path(const std::filesystem::path& weights);

/// What the names of a network's checkpoints start with: as in Darknet, the cfg's name up to its first dot.
std::string checkpoint_base(const std::filesystem::path& cfg);

/// Where a run came from. Either may be empty.
struct RunSource {
    std::filesystem::path weights;
    std::filesystem::path state;
};

/// The files of a run in the backup folder. Each appears whole or not at all.
///
/// Before the first is written, those of an earlier run go into a folder of their own. Its `_best` also stays, until it
/// is beaten, and so do the weights that this run started from, until their name is needed.
class Checkpoints {
public:
    /// Creates the folder. Throws if it cannot be written, or if another run with this name is writing there.
    Checkpoints(std::filesystem::path folder, std::string base, RunSource source, TrainingListener& listener);

    /// `tag` is "last", "best", "final" or a step.
    std::filesystem::path weights_path(std::string_view tag) const;
    std::filesystem::path csv_path() const { return folder_ / (base_ + "_log.csv"); }
    std::filesystem::path chart_path() const { return folder_ / (base_ + "_chart.svg"); }
    std::filesystem::path report_path() const { return folder_ / (base_ + "_report.html"); }

    void save_weights(std::string_view tag, const ParameterStore& store, int64_t seen);

    /// Writes `_last` and its state, the CSV and the chart.
    void save_run(const ParameterStore& store, const RunState& run, std::span<const std::span<float>> optimizer,
                  int steps);

private:
    bool is_result(const std::filesystem::path& file) const;
    void make_room();
    void set_aside(std::span<const std::filesystem::path> files);

    std::filesystem::path folder_;
    std::string base_;
    RunSource source_;
    TrainingListener& listener_;
    FileLock lock_;
    bool has_room_ = false;
};

}  // namespace dusknet
