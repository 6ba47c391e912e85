#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/error.h"
#include "runtime/plan.h"
#include "train/history.h"

namespace dusknet {

/// What is left out comes from the state of the run that is resumed, else from the cfg.
struct RunOptions {
    std::filesystem::path data;
    std::filesystem::path cfg;
    std::optional<std::filesystem::path> weights;  // to resume, or to fine-tune
    PlanOptions engine;
    std::optional<std::filesystem::path> backup;  // in place of the data file's folder

    std::optional<Size> size;
    std::optional<uint64_t> seed;
    std::optional<int> steps;      // the schedule is refitted to it
    std::optional<float> minutes;  // the same, with as many steps as fit; `steps` overrules it
    bool clear = false;            // starts at step 1, whatever the weights have seen

    bool measures_map = false;
    std::optional<int> map_epochs;  // between evaluations; by default they are as many as is cheap
    float iou_threshold = 0.5F;
};

/// What a run is about to do.
struct TrainingOutlook {
    int steps_done = 0;
    int steps = 0;
    int batch = 0;
    Size size;
    bool overrides_size = false;  // that of the cfg
    size_t images = 0;            // in the training set
    std::string sample_image;     // one to try the result on
    uint64_t seed = 0;
    std::optional<double> seconds;  // known only if steps were timed to fit a budget
};

struct TrainingProgress {
    StepRecord record;
    float coco_ap = StepRecord::unmeasured;  // measured whenever the record's mAP is
    double step_seconds = 0;
    double images_per_second = 0;  // of late
    double seconds_left = 0;
};

/// Hears of a run as it goes, on the thread that called `train`. By default it ignores everything.
class TrainingListener {
public:
    virtual ~TrainingListener() = default;

    virtual void note(const std::string& /*text*/) {}
    virtual void warn(const Diagnostic& /*warning*/) {}

    /// One of several faults in the data set. An Error follows the last.
    virtual void fault(const Diagnostic& /*error*/) {}

    /// Called often while the images are checked and steps are timed, on any of the run's threads. Nothing has been
    /// learned yet, so it may throw to abandon the run.
    virtual void prepare() {}

    virtual void start(const TrainingOutlook& /*outlook*/) {}
    virtual void step(const TrainingProgress& /*progress*/) {}

    /// Asked after each step. If so, the run saves and returns.
    virtual bool wants_to_stop() { return false; }
};

struct TrainingResult {
    bool is_finished = false;  // or the listener stopped it
    StepRecord last;
    std::filesystem::path weights;  // `_final`, or `_last` if the run was stopped
    std::filesystem::path best;     // the weights to use; empty unless mAP has been measured
    std::optional<int> best_step;   // none if `best` is from an earlier run
    std::filesystem::path csv;
    std::filesystem::path chart;
};

/// Trains a detector, and writes its checkpoints into the data file's backup folder. The same seed, steps, threads and
/// instruction set give the same bits, however often the run is stopped and resumed. Throws before step 1 if an input
/// is at fault, and later if training diverges.
TrainingResult train(const RunOptions& options, TrainingListener& listener);

}  // namespace dusknet
