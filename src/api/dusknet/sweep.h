#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"
#include "model.h"
#include "profile.h"

namespace dusknet {
inline namespace api {

/// The values to try. An empty list keeps what each cfg says.
struct CandidateGrid {
    std::vector<float> depths = {};  // of depth_multiple
    std::vector<float> widths = {};  // of width_multiple
    std::vector<Resolution> sizes = {};
};

struct TimingOptions {
    std::optional<int> runs = {};      // by default 200, or as few as 5 for a slow network
    std::optional<float> max_ms = {};  // drops candidates whose 95th percentile from pixels to boxes is slower
};

/// How long each candidate trains: for `steps` if they are given, else for `minutes`.
struct TrainingBudget {
    float minutes = 5;
    std::optional<int> steps = {};
    int seed = 0;
};

/// One of `count` processes that share a sweep's folder. They may be numbered from 0 or from 1.
struct Shard {
    int number = 1;
    int count = 1;
};

struct SweepOptions {
    std::filesystem::path folder;  // what it already holds is not done again

    /// One with weights is fine-tuned, and keeps its depth and width. If there are none, the folder's own sweep goes
    /// on, with its earlier settings.
    std::vector<ModelSource> models = {};
    CandidateGrid grid = {};
    Options options = {};  // the threads and the backend
    TimingOptions timing = {};
    std::optional<int> nwot_images = {};  // 8 by default
    bool times_again = false;             // even if this kind of machine has timed them
    Shard shard = {};

    std::filesystem::path data = {};  // without it, nothing is trained
    TrainingBudget budget = {};
    std::optional<int> fronts = {};  // of NWOT against latency, whose candidates train; 2 by default
};

/// A model at one depth, width and size.
struct Candidate {
    std::string name;  // "v8-d0.33-w0.25-160"
    std::string family;
    std::optional<float> depth;
    std::optional<float> width;
    Resolution size;
    std::string origin;  // the fingerprint of its cfg before it was adapted to any data, and of its weights
    bool is_pretrained = false;
    std::string failure;  // why its cfg could not be made, if so

    // The rest is not in sweep.json.
    std::vector<std::string> cfg_lines;
    std::vector<Diagnostic> warnings;  // about the model's cfg
    std::optional<std::filesystem::path> weights;
    std::optional<std::filesystem::path> names;  // the file beside the model's cfg or weights
};

/// What is known of a candidate on any device, without training it.
struct UntrainedScore {
    double macs = 0;
    std::int64_t parameters = 0;
    std::optional<double> nwot;
};

struct Latency {
    int runs = 0;
    double forward_ms = 0;  // the median pass, without resizing or NMS
    double total_ms = 0;    // the median from pixels to boxes
    double p95_ms = 0;      // from pixels to boxes
    std::size_t memory_bytes = 0;
    bool is_busy = false;  // other programs were in the way, so the true times may be far shorter
};

/// The middle 95% of a bootstrap distribution.
struct ConfidenceInterval {
    double low = 0;
    double high = 0;
};

DUSKNET_API ConfidenceInterval interval_of(const std::vector<double>& resampled);

struct Accuracy {
    double map = 0;                 // over the IoUs from 0.50 to 0.95
    double map50 = 0;               // Darknet's
    std::vector<double> resampled;  // `map` on each bootstrap sample; every model meets the same samples
    int steps = 0;                  // of the training that led to it
    double boxes_ms = 0;            // decoding and NMS at the usual threshold: the 95th percentile over the images
};

/// All that is known of one candidate: its results, and then the verdicts that are drawn from them.
struct Standing {
    Candidate candidate;
    std::optional<UntrainedScore> score;
    std::optional<Latency> latency;
    std::optional<Accuracy> accuracy;
    std::string failure;
    bool is_shortlisted = false;

    // The fronts are against latency, among the candidates that are fast enough; 0 stands for none.
    bool is_too_slow = false;
    bool is_in_doubt = false;  // over the limit, but on a busy machine
    int nwot_front = 0;
    int map_front = 0;
    bool ties_with_best = false;
    bool is_winner = false;

    bool awaits_measuring() const { return failure.empty() && !(score && latency); }
    bool awaits_training() const { return failure.empty() && is_shortlisted && !accuracy; }
    bool is_eligible() const { return score && latency && !is_too_slow && !is_in_doubt; }
    bool was_timed_busy() const { return latency && latency->is_busy; }

    /// "winner", "tied", "trained", "shortlisted", "too slow", "in doubt", "failed" or "scored".
    DUSKNET_API std::string status() const;
};

/// What a sweep's folder remembers of its task. It has no paths, so it holds on a device that lacks the data.
struct TaskSummary {
    std::string data_fingerprint;  // of the class names, the images and the labels
    int train_images = 0;
    int valid_images = 0;
    TrainingBudget budget;

    /// "236 images, 5 min each, seed 0"
    DUSKNET_API std::string text() const;
};

struct SweepResult {
    std::vector<Standing> rows;
    std::string bench;  // the processor, the backend, its kernels and the threads
    std::optional<TaskSummary> task;
    std::optional<float> max_ms;

    std::filesystem::path table;   // results.csv
    std::filesystem::path report;  // report.html
    ModelSource winner_files;      // empty without a winner; one that was never trained has no weights

    /// With a task, the fastest candidate whose mAP ties with the best. Without one, that with the highest NWOT. Null
    /// while work is outstanding or a candidate is in doubt, and if nothing is fast enough.
    DUSKNET_API const Standing* winner() const;
};

/// If it asks to stop, the sweep saves and returns.
class SweepListener : public Listener {
public:
    /// Before any timing, and so before it is known which candidates will train. `count` is the most that may.
    virtual void may_train(const TaskSummary& /*task*/, int /*fronts*/, std::size_t /*count*/) {}

    /// `share` is the part of this stage's work that is done.
    virtual void measuring(const Candidate& /*candidate*/, std::size_t /*place*/, std::size_t /*count*/,
                           double /*share*/) {}

    virtual void will_train(std::size_t /*count*/, double /*seconds*/) {}
    virtual void training(const Candidate& /*candidate*/, std::size_t /*place*/, std::size_t /*count*/) {}
    virtual void training_step(int /*step*/, int /*steps*/, double /*average_loss*/, double /*seconds_left*/) {}
    virtual void trained(const Candidate& /*candidate*/, const Accuracy& /*accuracy*/) {}

    /// The other candidates go on.
    virtual void failed(const Candidate& candidate, const std::string& reason) { warn({{candidate.name}, reason, {}}); }
};

/// Times and scores the candidates that the folder has no results for, trains the most promising if there is data, and
/// writes the table, the report and the winner.
DUSKNET_API SweepResult sweep(const SweepOptions& options, SweepListener& listener);
DUSKNET_API SweepResult sweep(const SweepOptions& options);

}  // namespace api
}  // namespace dusknet
