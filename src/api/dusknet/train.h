#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "listener.h"
#include "model.h"

namespace dusknet {
inline namespace api {

/// What is left out comes from the state of the run that is resumed, else from the cfg.
struct TrainOptions {
    /// A cfg alone starts from scratch; weights are fine-tuned, or resumed if they are a checkpoint. A project resumes
    /// its unfinished run, if it has one.
    ModelSource model;
    std::filesystem::path data = {};    // a .data file or a project; empty if `model` is the project
    Options options = {};               // the size, threads and backend; only the cfg can ask for a letterbox
    std::filesystem::path backup = {};  // in place of the folder that `data` names

    std::optional<std::uint64_t> seed = {};
    std::optional<int> steps = {};      // the schedule is refitted to it
    std::optional<float> minutes = {};  // or to as many steps as fit in this time
    bool clear = false;                 // starts at step 1, whatever the weights have seen

    bool measures_map = false;
    std::optional<int> map_epochs = {};  // between evaluations; by default they are as many as is cheap
    float iou_threshold = 0.5F;
};

/// What a run is about to do.
struct TrainingOutlook {
    int steps_done = 0;
    int steps = 0;
    int batch = 0;
    int width = 0;  // of the network's input
    int height = 0;
    bool overrides_size = false;  // that of the cfg
    bool is_from_scratch = false;
    std::size_t images = 0;    // in the training set
    std::string sample_image;  // one to try the result on
    std::uint64_t seed = 0;
    int threads = 0;
    std::optional<double> seconds;  // known only if steps were timed to fit a budget
};

/// Where a run stood after one of its steps. State files hold it as it is in memory.
struct TrainingStep {
    static constexpr float unmeasured = -1;

    std::int64_t seen = 0;  // images, this step's included
    double seconds = 0;     // since step 1 began, without the time between a stop and its resumption
    int step = 0;
    int width = 0;  // of the network's input in this step
    int height = 0;
    float loss = 0;
    float average_loss = 0;
    float rate = 0;
    float map = unmeasured;
    float best_map = unmeasured;  // that of the `_best` file

    bool has_map() const { return map >= 0; }
};

struct TrainingProgress {
    TrainingStep record;
    float coco_ap = TrainingStep::unmeasured;  // measured whenever the record's mAP is
    double step_seconds = 0;
    double images_per_second = 0;  // of late
    double seconds_left = 0;
};

/// `should_stop` is asked after each step, and makes the run save and return. It also saves if `step` throws. If the
/// data set has several faults, each goes to `fault`, and an Error follows the last.
class TrainingListener : public Listener {
public:
    /// Called often while the images are checked and steps are timed, on any of the run's threads. Nothing has been
    /// learned yet, so it may throw to abandon the run.
    virtual void prepare() {}

    virtual void start(const TrainingOutlook& /*outlook*/) {}
    virtual void step(const TrainingProgress& /*progress*/) {}
};

struct TrainingResult {
    bool is_finished = false;  // or the listener stopped it
    int steps = 0;             // of the whole run
    TrainingStep last;
    std::filesystem::path weights;  // `_final`, or `_last` if the run was stopped
    std::filesystem::path best;     // the weights to use; empty unless mAP has been measured
    std::optional<int> best_step;   // none if `best` is from an earlier run
    std::filesystem::path csv;
    std::filesystem::path chart;
    std::filesystem::path report;  // the page that `evaluate` writes, of `best`; empty until such a run has finished
};

/// Trains a detector, and writes its checkpoints into the data file's backup folder. The same seed, steps, threads and
/// instruction set give the same bits, however often the run is stopped and resumed. Throws before step 1 if an input
/// is at fault, and later if training diverges.
DUSKNET_API TrainingResult train(const TrainOptions& options, TrainingListener& listener);
DUSKNET_API TrainingResult train(const TrainOptions& options);

}  // namespace api
}  // namespace dusknet
