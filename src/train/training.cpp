#include "train/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "core/arithmetic.h"
#include "core/stopwatch.h"
#include "formats/names.h"
#include "runtime/class_order.h"
#include "train/memory.h"
#include "train/model_selection.h"
#include "train/starting_point.h"
#include "train/timetable.h"
#include "train/trainer.h"
#include "train/training_data.h"

namespace dusknet {
namespace {

constexpr double ms_between_saves = 60'000;
constexpr int most_history_rows = 2000;

// A loss that has grown by this factor counts as divergence, before its weights can replace a good `_last`.
constexpr float most_loss_growth = 1e4F;

/// As in Darknet, since scripts look for the files by name.
int steps_between_numbered_saves(int steps) { return steps < 10'000 ? 1000 : 10'000; }

RunOptions with_rounded_size(RunOptions options, TrainingListener& listener) {
    if (!options.size) return options;
    const InputSize input = round_to_strides(read_cfg(options.cfg), *options.size);
    if (input.note) listener.note(input.note->text());
    options.size = input.size;
    return options;
}

/// Lets each class of `data` start from what `weights`, which are in the store, know of the class with its name.
void align_classes(const Model& model, Size size, const std::filesystem::path& weights, const DataFile& data,
                   ParameterStore& store, TrainingListener& listener) {
    const std::vector<std::string> own = names_of_weights(model.cfg_path(), weights, model.classes());
    const auto file = own.empty() ? std::nullopt : data.file_if_any(data.has("names") ? "names" : "labels");
    if (!file) return;
    const ClassMatch match = match_classes(own, model.class_names(file));
    if (!match.misplaced) return;
    const std::shared_ptr<const Parameters> loaded(&store, [](const Parameters* /*borrowed*/) {});
    const ReorderedClasses reordered(loaded, model.lower(size), match.order, {model.cfg_path().string()});
    for (ParameterId id = 0; id < std::ssize(store.specs()); ++id)
        std::ranges::copy(reordered.values(id, store.specs()[id].count()), store.array(id).begin());
    listener.note(fmt::format("{} has classes of {} in another order, so they are matched by name", file->string(),
                              weights.string()));
}

TrainingSettings checked_settings(const Model& model, TrainingListener& listener) {
    if (!model.is_detector()) {
        throw Error({model.cfg_path().string()}, "has no head that gives boxes", "only detectors can be trained");
    }
    TrainingSettings settings = read_training_settings(model.cfg());
    for (const Diagnostic& warning : model.warnings()) listener.warn(warning);
    for (const Diagnostic& warning : repeated_training_keys(model)) listener.warn(warning);
    for (const Diagnostic& warning : settings.warnings) listener.warn(warning);
    settings.augmentation.max_labels = INT_MAX;  // `max` is only the size of a buffer in Darknet
    return settings;
}

/// The bytes that the cache of decoded images may take. Throws if the network cannot run at one of its sizes, or if a
/// mini-batch does not fit in memory.
size_t image_cache_bytes(const Model& model, const TrainingSettings& settings, const PlanOptions& engine) {
    constexpr size_t largest_cache = size_t{4} << 30;
    constexpr size_t copies = 6;  // gradients, the optimiser's state, and the weights as packed for each pass
    const std::vector<Size> sizes = settings.multi_scale.sizes();
    for (const Size size : sizes) model.lower(size);
    const Graph largest = model.lower(sizes.back());
    const MemoryNeeds needs{.fixed = copies * sizeof(float) * largest.parameter_count(),
                            .per_image = Trainer::bytes_per_image(largest, settings, engine)};
    return std::min(largest_cache, spare_memory(available_memory(), needs, settings, model.cfg().net) / 2);
}

void require_a_length(const RunTerms& terms, const TrainingSettings& settings, const Section& net) {
    if (terms.steps > 0 || terms.minutes > 0 || settings.schedule.max_batches > 0) return;
    throw Error(net.location_of("max_batches"), "does not say how long to train",
                "set max_batches, or give the steps or the minutes");
}

/// How long to time steps before fitting them to a budget: 1.5% of it, from 2 to 15 seconds, but a tenth at the most.
double trial_seconds(double budget) { return std::min(std::clamp(0.015 * budget, 2.0, 15.0), 0.1 * budget); }

/// One call of `train`, from the checks to the last save.
class TrainingLoop {
public:
    /// Throws if an input is at fault.
    TrainingLoop(const RunOptions& options, TrainingListener& listener)
        : options_(options),
          listener_(listener),
          model_(options.cfg),
          data_file_(options.data),
          settings_(checked_settings(model_, listener)),
          store_(model_.lower(options.size.value_or(model_.size())).parameters),
          team_(options.engine.threads) {
        StartingPoint start = find_starting_point(options, model_, settings_, store_, listener);
        state_ = std::move(start.run);
        const RunTerms& terms = state_.terms;
        if (terms.size != Size{}) settings_.multi_scale.size = terms.size;
        if (options.weights && state_.latest.step == 0)
            align_classes(model_, settings_.multi_scale.size, start.source.weights, data_file_, store_, listener);
        require_a_length(terms, settings_, model_.cfg().net);

        const size_t cache_bytes = image_cache_bytes(model_, settings_, options.engine);
        data_ = read_training_data(data_file_, model_, terms.measures_map != 0, options.engine.threads, listener);
        if (const auto warning = spare_mirrored_classes(settings_.augmentation, data_file_, model_))
            listener.warn(*warning);
        checkpoints_.emplace(options.backup ? *options.backup : data_file_.backup_folder(),
                             checkpoint_base(options.cfg), start.source, listener);
        sampler_.emplace(data_.train, settings_.augmentation, model_.channels(), terms.seed, cache_bytes);
        if (data_.valid) {
            evaluator_.emplace(model_, *data_.valid, settings_.multi_scale.size, options.iou_threshold, options.engine);
            best_.emplace(*evaluator_, *checkpoints_, options.cfg);
            state_.latest.best_map = best_->map();
        }

        const bool fits_minutes = terms.steps == 0 && terms.minutes > 0;
        if (fits_minutes) state_.terms.steps = steps_within(60.0 * terms.minutes);
        if (terms.steps > 0) settings_ = refit(settings_, terms.steps);
        timetable_.emplace(settings_, evaluation_interval(), terms.seed);
        listener.start(outlook(fits_minutes));
        trainer_.emplace(model_, store_, *sampler_, settings_, terms.seed, options.engine, team_);
        if (!start.optimizer.empty()) restore_optimizer(start.optimizer);
    }

    /// Steps, evaluates and saves until the last step, or until the listener wants to stop.
    TrainingResult run() {
        const int last_interval = data_file_.count("savelast").value_or(steps());
        const int numbered_interval = data_file_.count("saveweights").value_or(steps_between_numbered_saves(steps()));
        const double earlier_seconds = state_.latest.seconds;
        const Stopwatch since_start;
        Stopwatch since_save;
        for (bool ends = false; !ends;) {
            StepRecord& record = state_.latest;
            const double step_seconds = train_step();
            const float coco_ap = timetable_->evaluates_after(record.step) ? validate() : StepRecord::unmeasured;
            record.seconds = earlier_seconds + since_start.elapsed_ms() / 1000;
            log(step_seconds, coco_ap);
            ends = is_finished() || listener_.wants_to_stop();

            // `_final` comes first: until `_last` says that the run is over, resuming it will write `_final` again.
            if (is_finished()) checkpoints_->save_weights("final", store_, record.seen);
            if (record.step % numbered_interval == 0)
                checkpoints_->save_weights(std::to_string(record.step), store_, record.seen);
            if (ends || record.step % last_interval == 0 || since_save.elapsed_ms() >= ms_between_saves) {
                checkpoints_->save_run(store_, state_, trainer_->optimizer_state(), steps());
                saved_step_ = record.step;
                since_save = {};
            }
        }
        return {.is_finished = is_finished(),
                .last = state_.latest,
                .weights = checkpoints_->weights_path(is_finished() ? "final" : "last"),
                .best = best_ && best_->map() >= 0 ? checkpoints_->weights_path("best") : "",
                .best_step = best_ ? best_->step_in(state_.history) : std::nullopt,
                .csv = checkpoints_->csv_path(),
                .chart = checkpoints_->chart_path()};
    }

private:
    int steps() const { return settings_.schedule.max_batches; }
    bool is_finished() const { return state_.latest.step == steps(); }

    std::optional<EvaluationInterval> evaluation_interval() const {
        if (!evaluator_) return {};
        const size_t epochs = state_.terms.map_epochs;
        if (epochs == 0) return EvaluationInterval{.steps = evaluator_->cheap_interval(settings_.batch)};
        const size_t interval =
            std::clamp<size_t>(epochs * data_.train.images.size() / settings_.batch, 1, 1'000'000'000);
        return EvaluationInterval{.steps = static_cast<int>(interval), .is_exact = true};
    }

    /// The length of a run that ends `budget` seconds after `train` was called.
    int steps_within(double budget) {
        time_steps(trial_seconds(budget));
        if (evaluator_) durations_.evaluation = evaluator_->estimate_seconds(store_);
        return steps_that_fit(settings_, evaluation_interval(), state_.terms.seed, durations_, state_.latest.step,
                              budget - since_call_.elapsed_ms() / 1000);
    }

    /// Times steps on a copy of the parameters for about `seconds`, which changes nothing in the run that follows.
    void time_steps(double seconds) {
        constexpr int most_steps = 1000;
        ParameterStore copy(store_.specs());
        for (ParameterId id = 0; id < std::ssize(store_.specs()); ++id) store_.read(id, 0, copy.array(id));
        TrainingSettings trial = refit(settings_, 2 * most_steps);
        trial.schedule = {.max_batches = 2 * most_steps, .learning_rate = 0};
        trial.multi_scale.spread = 1;
        Trainer trainer(model_, copy, *sampler_, trial, 0, options_.engine, team_);

        const Stopwatch total;
        Stopwatch laps;
        std::vector<double> times;
        // It starts in the middle of the trial run, where the same layers are frozen as in most of the real one.
        for (StepRecord record{.step = most_steps}; times.size() < most_steps;) {
            listener_.prepare();
            record = trainer.step_after(record);
            times.push_back(laps.lap_ms() / 1000);
            if (total.elapsed_ms() / 1000 > (times.size() < 3 ? 3 * seconds : seconds)) break;
        }
        // Only the later half counts: the first step compiles, and early ones decode images that the run finds cached.
        const auto later = times.begin() + std::ssize(times) / 2;
        durations_.step = std::accumulate(later, times.end(), 0.0) / static_cast<double>(times.end() - later);
        durations_.resize = std::clamp(times.front() - durations_.step, 0.0, durations_.step);
    }

    TrainingOutlook outlook(bool is_timed) const {
        const Size size = settings_.multi_scale.size;
        const int done = state_.latest.step;
        return {.steps_done = done,
                .steps = steps(),
                .batch = settings_.batch,
                .size = size,
                .overrides_size = size != model_.size(),
                .images = data_.train.images.size(),
                .sample_image = (data_.valid ? data_.valid->images() : data_.train.images).front(),
                .seed = state_.terms.seed,
                .seconds = is_timed ? std::optional(timetable_->seconds_after(done, durations_)) : std::nullopt};
    }

    void restore_optimizer(std::span<const float> saved) {
        const std::vector<std::span<float>> parts = trainer_->optimizer_state();
        size_t floats = 0;
        for (const std::span<float> part : parts) floats += part.size();
        if (floats != saved.size())
            return listener_.note("the cfg asks for another optimiser now, which starts afresh");
        for (const std::span<float> part : parts) {
            std::ranges::copy(saved.first(part.size()), part.begin());
            saved = saved.subspan(part.size());
        }
    }

    /// Returns its seconds.
    double train_step() {
        const Stopwatch stopwatch;
        StepRecord record = trainer_->step_after(state_.latest);
        const double seconds = stopwatch.elapsed_ms() / 1000;
        const float first_loss = state_.history.empty() ? record.loss : state_.history.front().loss;
        const bool is_sound = std::isfinite(record.loss) && record.loss < most_loss_growth * std::max(first_loss, 1.0F);
        if (!is_sound || (record.step == steps() && !trainer_->update_batch_norm(record))) throw divergence(record);
        record.best_map = state_.latest.best_map;
        state_.latest = record;

        // A running mean, and later a moving one. The first step also compiles, so the second replaces its time.
        const double share = std::max(0.02, 1.0 / std::max(1, steps_timed_++));
        durations_.step = std::lerp(durations_.step, seconds / timetable_->work_at(record.size), share);
        durations_.resize = 0;  // the measured steps include it
        return seconds;
    }

    /// Returns COCO's AP.
    float validate() {
        StepRecord& record = state_.latest;
        const Stopwatch stopwatch;
        const Metrics metrics = evaluator_->measure(store_);
        durations_.evaluation = stopwatch.elapsed_ms() / 1000;
        const int earlier = static_cast<int>(std::ranges::count_if(state_.history, &StepRecord::has_map));
        if (is_finished()) {
            best_->offer_final(store_, record.seen, metrics, earlier + 1);  // an earlier run may have left one too
        } else {
            best_->offer(store_, record.seen, metrics);
        }
        record.map = static_cast<float>(metrics.map);
        record.best_map = best_->map();
        return static_cast<float>(metrics.coco_ap);
    }

    void log(double step_seconds, float coco_ap) {
        const StepRecord& record = state_.latest;
        const bool is_due = record.step % divide_up(steps(), most_history_rows) == 0;
        if (is_due || state_.history.empty() || record.has_map() || is_finished()) state_.history.push_back(record);
        listener_.step({.record = record,
                        .coco_ap = coco_ap,
                        .step_seconds = step_seconds,
                        .images_per_second = settings_.batch / (durations_.step * timetable_->work_at(record.size)),
                        .seconds_left = timetable_->seconds_after(record.step, durations_)});
    }

    Error divergence(const StepRecord& record) const {
        const std::string symptom =
            std::isfinite(record.loss) ? fmt::format("a loss of {:.3g}", record.loss) : "numbers that are not finite";
        const std::string rescue =
            saved_step_ == 0
                ? ""
                : fmt::format("; {} holds step {}", checkpoints_->weights_path("last").string(), saved_step_);
        return {model_.cfg().net.location_of("learning_rate"),
                fmt::format("training diverged at step {}, with {}", record.step, symptom),
                fmt::format("lower learning_rate, to {:.3g} say, or lengthen burn_in{}",
                            settings_.schedule.learning_rate / 10, rescue)};
    }

    Stopwatch since_call_;
    const RunOptions& options_;
    TrainingListener& listener_;
    Model model_;
    DataFile data_file_;
    TrainingSettings settings_;
    ParameterStore store_;
    Team team_;
    RunState state_;
    TrainingData data_;
    Durations durations_;  // a first guess, which the steps correct
    int steps_timed_ = 0;
    int saved_step_ = 0;

    // The constructor makes each once the checks before it have passed.
    std::optional<Checkpoints> checkpoints_;
    std::optional<Sampler> sampler_;
    std::optional<MapEvaluator> evaluator_;  // if mAP is measured
    std::optional<BestWeights> best_;        // likewise
    std::optional<Timetable> timetable_;
    std::optional<Trainer> trainer_;
};

}  // namespace

TrainingResult train(const RunOptions& options, TrainingListener& listener) {
    find_training_compiler(options.engine.backend);  // throws before anything is read or written
    const RunOptions rounded = with_rounded_size(options, listener);
    return TrainingLoop(rounded, listener).run();
}

}  // namespace dusknet
