#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <exception>
#include <memory>
#include <numeric>
#include <utility>

#include "api/dusknet/train.h"
#include "core/arithmetic.h"
#include "core/bounds.h"
#include "core/stopwatch.h"
#include "formats/names.h"
#include "runtime/class_order.h"
#include "runtime/network.h"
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

void check_ranges(const TrainOptions& options) {
    if (options.steps && options.minutes)
        throw Error("steps and minutes both say how long to train", "give one of them");
    if (options.steps) require_within("steps", *options.steps, 1, 100'000'000);
    if (options.minutes) require_within("minutes", *options.minutes, 0.001F, 1e6F);
    if (options.map_epochs) require_within("map_epochs", *options.map_epochs, 1, 1'000'000);
    require_within("iou_threshold", options.iou_threshold, 0.0F, 1.0F);
}

/// The options as the run follows them: a size, if they give one, has both its sides and is rounded.
TrainOptions settled(TrainOptions options, const Model& model, Listener& listener) {
    Options& loading = options.options;
    if (loading.letterbox && model.preprocessing().fit != Fit::letterbox) {
        throw Error({model.cfg_path().string()}, "does not ask for a letterbox", "set letter_box=1 in [net]");
    }
    if (loading.width == 0 && loading.height == 0) return options;
    const Size size = noted(input_size(model, loading), listener);
    loading.width = size.width;
    loading.height = size.height;
    return options;
}

/// Lets each class of `data` start from what `weights`, which are in the store, know of the class with its name.
void align_classes(const Model& model, Size size, const std::filesystem::path& weights, const DataFile& data,
                   ParameterStore& store, TrainingListener& listener) {
    const std::vector<std::string> own = names_of_weights(weights, model.classes());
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
    model.require_known_head();
    if (!model.is_detector()) {
        throw Error({model.cfg_path().string()}, "has no head that gives boxes", "only detectors can be trained");
    }
    TrainingSettings settings = read_training_settings(model.cfg());
    for (const Diagnostic& warning : model.warnings()) listener.warn(warning);
    for (const Diagnostic& warning : repeated_training_keys(model)) listener.warn(warning);
    for (const Diagnostic& warning : settings.warnings) listener.warn(warning);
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
    TrainingLoop(const TrainOptions& options, PlanOptions engine, TrainingListener& listener)
        : listener_(listener),
          engine_(std::move(engine)),
          model_(options.model.model),
          options_(settled(options, model_, listener)),
          data_file_(options.data),
          settings_(checked_settings(model_, listener)),
          store_(model_.lower(input_size(model_, options_.options).size).parameters),
          thread_pool_(engine_.threads) {
        StartingPoint start = find_starting_point(options_, model_, settings_, store_, listener);
        state_ = std::move(start.run);
        const RunTerms& terms = state_.terms;
        if (terms.size != Size{}) settings_.multi_scale.size = terms.size;
        if (!options.model.weights.empty() && state_.latest.step == 0)
            align_classes(model_, settings_.multi_scale.size, start.source.weights, data_file_, store_, listener);
        require_a_length(terms, settings_, model_.cfg().net);

        const size_t cache_bytes = image_cache_bytes(model_, settings_, engine_);
        data_ = read_training_data(data_file_, model_, terms.measures_map != 0, engine_.threads, listener);
        if (const auto warning = spare_mirrored_classes(settings_.augmentation, data_file_, model_))
            listener.warn(*warning);
        checkpoints_.emplace(options.backup.empty() ? data_file_.backup_folder() : options.backup,
                             checkpoint_base(model_.cfg_path()), start.source, listener);
        sampler_.emplace(data_.train, settings_.augmentation, model_.channels(), terms.seed, cache_bytes,
                         model_.preprocessing());
        if (data_.valid) {
            evaluator_.emplace(model_, *data_.valid, settings_.multi_scale.size, options.iou_threshold, engine_);
            best_.emplace(*evaluator_, *checkpoints_, model_.cfg_path());
            state_.latest.best_map = best_->map();
        }

        const bool fits_minutes = terms.steps == 0 && terms.minutes > 0;
        if (fits_minutes) state_.terms.steps = steps_within(60.0 * terms.minutes);
        if (terms.steps > 0) settings_ = refit(settings_, terms.steps);
        timetable_.emplace(settings_, evaluation_interval(), terms.seed);
        listener.start(outlook(fits_minutes));
        trainer_.emplace(model_, store_, *sampler_, settings_, terms.seed, engine_, thread_pool_);
        if (!start.optimizer.empty()) restore_optimizer(start.optimizer);
    }

    /// Steps, evaluates and saves until the last step, or until the listener wants to stop.
    TrainingResult run() {
        const int last_interval = data_file_.count("savelast").value_or(steps());
        const int numbered_interval = data_file_.count("saveweights").value_or(steps_between_numbered_saves(steps()));
        const double earlier_seconds = state_.latest.seconds;
        const Stopwatch since_start;
        Stopwatch since_save;
        std::exception_ptr thrown;
        for (bool ends = false; !ends;) {
            TrainingStep& record = state_.latest;
            const double step_seconds = train_step();
            const float coco_ap = timetable_->evaluates_after(record.step) ? validate() : TrainingStep::unmeasured;
            record.seconds = earlier_seconds + since_start.elapsed_ms() / 1000;
            try {
                log(step_seconds, coco_ap);
            } catch (...) {
                thrown = std::current_exception();  // by the listener, which ends the run once it is saved
            }
            ends = is_finished() || thrown || listener_.should_stop();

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
        if (thrown) std::rethrow_exception(thrown);
        return {.is_finished = is_finished(),
                .steps = steps(),
                .last = state_.latest,
                .weights = checkpoints_->weights_path(is_finished() ? "final" : "last"),
                .best = best_ && best_->map() >= 0 ? checkpoints_->weights_path("best") : "",
                .best_step = best_ ? best_->step_in(state_.history) : std::nullopt,
                .csv = checkpoints_->csv_path(),
                .chart = checkpoints_->chart_path(),
                .report = best_ && is_finished() ? write_report() : ""};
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
        Trainer trainer(model_, copy, *sampler_, trial, 0, engine_, thread_pool_);

        const Stopwatch total;
        Stopwatch laps;
        std::vector<double> times;
        // It starts in the middle of the trial run, where the same layers are frozen as in most of the real one.
        for (TrainingStep record{.step = most_steps}; times.size() < most_steps;) {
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
                .width = size.width,
                .height = size.height,
                .overrides_size = size != model_.size(),
                .is_from_scratch = options_.model.weights.empty(),
                .images = data_.train.images.size(),
                .sample_image = (data_.valid ? data_.valid->images() : data_.train.images).front(),
                .seed = state_.terms.seed,
                .threads = engine_.threads,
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
        TrainingStep record = trainer_->step_after(state_.latest);
        const double seconds = stopwatch.elapsed_ms() / 1000;
        const float first_loss = state_.history.empty() ? record.loss : state_.history.front().loss;
        const bool is_sound = std::isfinite(record.loss) && record.loss < most_loss_growth * std::max(first_loss, 1.0F);
        if (!is_sound || (record.step == steps() && !trainer_->update_batch_norm(record))) throw divergence(record);
        record.best_map = state_.latest.best_map;
        state_.latest = record;

        // A running mean, and later a moving one. The first step also compiles, so the second replaces its time.
        const double share = std::max(0.02, 1.0 / std::max(1, steps_timed_++));
        durations_.step =
            std::lerp(durations_.step, seconds / timetable_->work_at({record.width, record.height}), share);
        durations_.resize = 0;  // the measured steps include it
        return seconds;
    }

    /// Returns COCO's AP.
    float validate() {
        TrainingStep& record = state_.latest;
        const Stopwatch stopwatch;
        const Metrics metrics = evaluator_->measure(store_);
        durations_.evaluation = stopwatch.elapsed_ms() / 1000;
        const int earlier = static_cast<int>(std::ranges::count_if(state_.history, &TrainingStep::has_map));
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
        const TrainingStep& record = state_.latest;
        const bool is_due = record.step % divide_up(steps(), most_history_rows) == 0;
        if (is_due || state_.history.empty() || record.has_map() || is_finished()) state_.history.push_back(record);
        listener_.step({.record = record,
                        .coco_ap = coco_ap,
                        .step_seconds = step_seconds,
                        .images_per_second =
                            settings_.batch / (durations_.step * timetable_->work_at({record.width, record.height})),
                        .seconds_left = timetable_->seconds_after(record.step, durations_)});
    }

    /// Returns its path.
    std::filesystem::path write_report() const try {
        EvaluateOptions options{.model = {model_.cfg_path(), checkpoints_->weights_path("best")},
                                .data = data_file_.path(),
                                .options = options_.options,
                                .precision = {.iou_threshold = options_.iou_threshold},
                                .report = checkpoints_->report_path()};
        options.options.width = settings_.multi_scale.size.width;
        options.options.height = settings_.multi_scale.size.height;
        evaluate(options);
        return checkpoints_->report_path();
    } catch (const Error& error) {
        throw Error(error.diagnostic().where, error.diagnostic().problem + ", so there is no report",
                    fmt::format("training has finished, and its best weights are in {}",
                                checkpoints_->weights_path("best").string()));
    }

    Error divergence(const TrainingStep& record) const {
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
    TrainingListener& listener_;
    PlanOptions engine_;
    Model model_;
    TrainOptions options_;
    DataFile data_file_;
    TrainingSettings settings_;
    ParameterStore store_;
    ThreadPool thread_pool_;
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

TrainingResult api::train(const TrainOptions& options, TrainingListener& listener) try {
    check_ranges(options);
    PlanOptions engine = plan_options(options.options);
    engine.batch = 1;
    if (engine.int16) throw Error("int16 cannot train", "train in fp32; the weights then run in int16 as they are");
    find_training_compiler(engine.backend);  // throws before anything is read or written
    return TrainingLoop(with_files_found(options, listener), engine, listener).run();
} catch (...) {
    rethrow_as_error();
}

TrainingResult api::train(const TrainOptions& options) {
    TrainingListener silent;
    return train(options, silent);
}

}  // namespace dusknet
