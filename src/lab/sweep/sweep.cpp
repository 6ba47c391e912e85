#include "api/dusknet/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <set>
#include <utility>

#include "core/bounds.h"
#include "core/stopwatch.h"
#include "formats/files/inputs.h"
#include "formats/text.h"
#include "lab/fingerprint.h"
#include "lab/latency.h"
#include "lab/sweep/candidate.h"
#include "lab/sweep/publish.h"
#include "lab/sweep/standings.h"
#include "lab/sweep/trials.h"
#include "runtime/contention.h"
#include "runtime/detector.h"
#include "runtime/model.h"

namespace dusknet {
namespace {

constexpr double ms_between_publishing = 3000;

/// In arbitrary units, and only roughly: it serves the estimate of the time that is left.
double measuring_work(const Candidate& candidate) {
    constexpr double fixed_cost = 160 * 160 / 4.0;
    const double width = candidate.width.value_or(0.5F);
    return fixed_cost + width * width * candidate.size.width * candidate.size.height;
}

double training_seconds(const Standing& row, const TrainingTask& task) {
    constexpr double passes_per_step = 16 * 4;  // the recipe's batch, forwards and backwards
    const TrainingBudget& budget = task.summary.budget;
    const double passes = task.summary.valid_images + budget.steps.value_or(0) * passes_per_step;
    return (budget.steps ? 0 : 60 * budget.minutes) + passes * row.latency->total_ms / 1000;
}

void check_sweep_options(const SweepOptions& options) {
    const CandidateGrid& grid = options.grid;
    if (options.folder.empty()) throw Error("a sweep needs a folder", "name one");
    const bool has_grid = !grid.depths.empty() || !grid.widths.empty() || !grid.sizes.empty();
    if (options.models.empty() && (has_grid || !options.data.empty()))
        throw Error("depths, widths, sizes and data need a model", "name at least one cfg");
    for (const float depth : grid.depths) require_within("a depth", depth, 0.01F, 100);
    for (const float width : grid.widths) require_within("a width", width, 0.01F, 100);
    require_within("runs", options.timing.runs.value_or(1), 1, 100'000);
    require_within("max_ms", options.timing.max_ms.value_or(1), 1e-6F, 1e9);
    require_within("nwot_images", options.nwot_images.value_or(2), 2, 256);
    require_within("the count of shards", options.shard.count, 1, 100'000);
    require_within("the shard's number", options.shard.number, 0, options.shard.count);
    require_within("minutes", options.budget.minutes, 0.001F, 1'000'000);
    require_within("steps", options.budget.steps.value_or(1), 1, 100'000'000);
    require_within("the seed", options.budget.seed, 0, INT_MAX);
    require_within("fronts", options.fronts.value_or(1), 1, INT_MAX);
}

/// The models' files. Throws if the sweep would replace one of them, or of the data set's.
std::vector<ModelSource> protected_models(const SweepOptions& options, const SweepFolder& folder) {
    std::vector<ModelSource> models;
    Inputs inputs;
    for (const ModelSource& source : options.models) {
        const ModelFiles files = find_model_files(source);
        require_cfg(files.cfg, "a sweep", "`detector profile` compares ONNX files, and `detector import` writes a cfg");
        const auto& [cfg, weights] = models.emplace_back(ModelSource{files.cfg, files.weights_to_train()});
        inputs.add(cfg);
        inputs.add(weights);
    }
    if (!options.data.empty()) inputs.add_data(DataFile(find_data_file(options.data)));
    for (const std::filesystem::path& output : folder.files()) {
        if (inputs.contains(output))
            throw Error({output}, "is an input, and would be replaced", "choose another folder");
    }
    return models;
}

/// Without the data no cfg can be adapted to it, so the candidates take those that the earlier run made.
void inherit_task(SweepSettings& settings, const SweepSettings& earlier, const SweepFolder& folder) {
    settings.task = earlier.task;
    for (Candidate& candidate : settings.candidates) {
        if (!candidate.failure.empty()) continue;
        const auto same = std::ranges::find(earlier.candidates, candidate.name, &Candidate::name);
        if (same == earlier.candidates.end() || same->origin != candidate.origin) {
            throw Error({folder.path().string()},
                        fmt::format("holds a sweep on a data set, in which {} is new or has changed", candidate.name),
                        "give the data again, or choose another folder");
        }
        candidate = *same;
    }
}

/// The options, laid over what the folder was asked for before. Throws if no candidate can be made.
SweepSettings merge_settings(const SweepOptions& options, std::span<const ModelSource> models, const TrainingTask* task,
                             const SweepFolder& folder) {
    const std::optional<SweepSettings> earlier = folder.read_settings();
    SweepSettings settings;
    if (models.empty()) {
        if (!earlier) throw Error({folder.path().string()}, "holds no sweep to go on with", "name at least one cfg");
        settings = *earlier;
    } else {
        settings.candidates = make_candidates(models, options.grid, task);
        if (task != nullptr) settings.task = task->summary;
        if (task == nullptr && earlier && earlier->task) inherit_task(settings, *earlier, folder);
    }
    if (options.timing.runs) settings.timing.runs = options.timing.runs;
    if (options.timing.max_ms) settings.timing.max_ms = options.timing.max_ms;
    settings.nwot_images = options.nwot_images.value_or(settings.nwot_images);
    settings.fronts = options.fronts.value_or(settings.fronts);

    if (std::ranges::none_of(settings.candidates, &std::string::empty, &Candidate::failure)) {
        throw Error(settings.candidates.at(0).failure);
    }
    return settings;
}

/// Passes on what the trials say. Each warning goes once, since candidates share their cfg and the data. What the
/// listener throws is no fault of a candidate, so it stops the trial and is kept for `rethrow`.
class TrainingRelay : public TrainingListener {
public:
    explicit TrainingRelay(SweepListener& listener) : listener_(listener) {}

    void note(const std::string& text) override {
        keeping_exception([&] { listener_.note(text); });
    }
    void warn(const Diagnostic& warning) override {
        if (warnings_.insert(warning.problem).second) keeping_exception([&] { listener_.warn(warning); });
    }
    void fault(const Diagnostic& error) override { listener_.fault(error); }
    void start(const TrainingOutlook& outlook) override { steps_ = outlook.steps; }
    void step(const TrainingProgress& progress) override {
        keeping_exception([&] {
            listener_.training_step(progress.record.step, steps_, progress.record.average_loss, progress.seconds_left);
        });
    }
    bool should_stop() override { return thrown_ || listener_.should_stop(); }

    void rethrow() const {
        if (thrown_) std::rethrow_exception(thrown_);
    }

private:
    template <class Call>
    void keeping_exception(const Call& call) {
        try {
            if (!thrown_) call();
        } catch (...) {
            thrown_ = std::current_exception();
        }
    }

    SweepListener& listener_;
    std::set<std::string> warnings_;
    int steps_ = 0;
    std::exception_ptr thrown_;
};

class Sweep {
public:
    enum class Share { own, others };

    Sweep(Shard shard, PlanOptions engine, ResultStore store, SweepListener& listener, TrainingRelay& relay)
        : shard_(shard), engine_(std::move(engine)), store_(std::move(store)), listener_(listener), relay_(relay) {}

    /// The shortlist is forgotten too if these timings have kept a candidate off it.
    void forget_timings() const {
        const std::vector<Standing> rows = store_.standings().rows;
        std::error_code ignored;
        for (size_t place = 0; place < rows.size(); ++place) {
            if (!owns(place)) continue;
            if (rows[place].is_too_slow || rows[place].was_timed_busy())
                std::filesystem::remove(store_.folder.shortlist(), ignored);
            std::filesystem::remove(store_.latency(rows[place].candidate).path, ignored);
        }
    }

    void announce_training() const {
        const std::vector<Standing> rows = store_.standings().rows;
        if (std::ranges::none_of(rows, &Standing::awaits_measuring)) return;  // the exact figure comes next
        const auto is_untrained = [](const Standing& row) { return row.candidate.failure.empty() && !row.accuracy; };
        if (const size_t count = std::ranges::count_if(rows, is_untrained); count > 0)
            listener_.may_train(*store_.settings.task, store_.settings.fronts, count);
    }

    /// The other shards' candidates are taken in reverse, so as to meet their owners late.
    void measure(Share share) {
        const bool own_share = share == Share::own;
        std::vector<const Candidate*> due;
        const std::vector<Candidate>& candidates = store_.settings.candidates;
        for (size_t place = 0; place < candidates.size(); ++place) {
            const Candidate& candidate = candidates[place];
            if (owns(place) == own_share && needs_measuring(store_, candidate)) due.push_back(&candidate);
        }
        if (!own_share) std::ranges::reverse(due);
        if (due.empty()) return;
        listener_.note(fmt::format("timing {} of {} on {}", due.size(), counted(std::ssize(candidates), "candidate"),
                                   store_.bench));
        for (int round = 1;; ++round) {
            measure_each(due);
            std::erase_if(due, [&](const Candidate* candidate) { return !was_timed_busy(*candidate); });
            if (due.empty() || round == timing_attempts || listener_.should_stop()) return;
            listener_.note(fmt::format("the machine was busy, so {} timed again",
                                       counted(std::ssize(due), "candidate is", "candidates are")));
        }
    }

    void warn_of_busy_timings() const {
        const int64_t busy = std::ranges::count_if(store_.standings().rows, &Standing::was_timed_busy);
        if (busy == 0) return;
        listener_.warn(
            {Location(),
             fmt::format("the machine stayed busy, so the times of {} may be too long, and the ranking is provisional",
                         counted(busy, "candidate")),
             "run the same sweep when it is quiet, which times them again"});
    }

    void train(const TrainingTask& task) {
        const Shortlist names = agree_on_shortlist();
        const SweepResult standings = publish(store_);
        std::vector<const Candidate*> due;
        double seconds = 0;
        for (size_t place = 0; place < names.size(); ++place) {
            const auto row =
                std::ranges::find(standings.rows, names[place], [](const Standing& any) { return any.candidate.name; });
            if (!owns(place) || row == standings.rows.end() || row->accuracy || !row->latency) continue;
            due.push_back(&row->candidate);
            seconds += training_seconds(*row, task);
        }
        if (!due.empty()) listener_.will_train(due.size(), seconds);
        for (size_t place = 0; place < due.size() && !listener_.should_stop(); ++place) {
            const Candidate& candidate = *due[place];
            const auto alone = store_.folder.lock(Fingerprint().add(candidate.name).text());
            if (store_.accuracy(candidate).read().value) continue;
            listener_.training(candidate, place, due.size());
            attempt(candidate, [&] { train_candidate(store_, candidate, task, engine_, relay_); });
            if (const auto accuracy = store_.accuracy(candidate).read().value) listener_.trained(candidate, *accuracy);
            publish(store_);
        }
    }

    SweepResult finish() const {
        constexpr double least_useful_map = 0.05;
        SweepResult standings = publish(store_);
        const Standing* winner = standings.winner();
        if (winner != nullptr && winner->accuracy && winner->accuracy->map < least_useful_map) {
            listener_.warn({Location(), "even the winner has learnt almost nothing, so the ranking means little",
                            "sweep again in another folder, with more minutes or steps"});
        }
        return standings;
    }

private:
    bool owns(size_t place) const {
        return (place + 1) % shard_.count == static_cast<size_t>(shard_.number % shard_.count);
    }

    template <class Action>
    void attempt(const Candidate& candidate, const Action& action) {
        try {
            action();
        } catch (const Error& error) {
            listener_.failed(candidate, error.what());
        }
        relay_.rethrow();
    }

    bool was_timed_busy(const Candidate& candidate) const {
        return store_.latency(candidate).read().value.value_or(Latency()).is_busy;
    }

    void measure_each(const std::vector<const Candidate*>& due) {
        double total_work = 0;
        for (const Candidate* candidate : due) total_work += measuring_work(*candidate);
        double work = 0;
        for (size_t place = 0; place < due.size() && !listener_.should_stop(); ++place) {
            listener_.measuring(*due[place], place, due.size(), work / total_work);
            measure_alone(*due[place]);
            work += measuring_work(*due[place]);
        }
    }

    /// Shards that share cores take turns, or each would time the other as well.
    void measure_alone(const Candidate& candidate) {
        const auto alone = store_.folder.lock(identify_cores());
        const bool was_busy = was_timed_busy(candidate);
        if (needs_measuring(store_, candidate))
            attempt(candidate, [&] { measure_candidate(store_, candidate, engine_, relay_); });
        std::error_code ignored;  // a shortlist that was drawn from the busy timing is drawn again
        if (was_busy && !was_timed_busy(candidate)) std::filesystem::remove(store_.folder.shortlist(), ignored);
        if (since_publishing_ && since_publishing_->elapsed_ms() < ms_between_publishing) return;
        publish(store_);
        since_publishing_.emplace();
    }

    /// The first shard to get here decides for all.
    Shortlist agree_on_shortlist() const {
        const auto alone = store_.folder.lock("shortlist");
        const ResultFile<Shortlist> file = store_.shortlist();
        if (const StoredResult<Shortlist> earlier = file.read(); earlier.value) return *earlier.value;
        const Shortlist names = shortlist_of(store_.standings(), store_.settings.fronts);
        if (!names.empty()) file.write(names);
        return names;
    }

    Shard shard_;
    PlanOptions engine_;
    ResultStore store_;
    SweepListener& listener_;
    TrainingRelay& relay_;
    std::optional<Stopwatch> since_publishing_;
};

}  // namespace

SweepResult api::sweep(const SweepOptions& options, SweepListener& listener) try {
    check_sweep_options(options);
    PlanOptions engine = plan_options(options.options);
    engine.batch = 1;  // a latency is that of one image
    const SweepFolder folder(options.folder);
    const std::vector<ModelSource> models = protected_models(options, folder);
    TrainingRelay relay(listener);
    std::optional<TrainingTask> task;
    if (!options.data.empty())
        task = read_training_task(find_data_file(options.data), options.budget, engine.threads, relay);
    ResultStore store{.folder = folder,
                      .settings = merge_settings(options, models, task ? &*task : nullptr, folder),
                      .bench = describe_bench(engine)};
    for (const Candidate& candidate : store.settings.candidates) store.protect_training(candidate);
    protect_edited_winner(folder);
    folder.write_settings(store.settings);
    for (const Candidate& candidate : store.settings.candidates) {
        for (const Diagnostic& warning : candidate.warnings) relay.warn(warning);
        if (!candidate.failure.empty()) listener.failed(candidate, candidate.failure);
    }
    relay.rethrow();

    Sweep run(options.shard, engine, std::move(store), listener, relay);
    if (options.times_again) run.forget_timings();
    if (task) run.announce_training();
    run.measure(Sweep::Share::own);
    // The fronts need every candidate, and the other shards may not even have started.
    if (task) run.measure(Sweep::Share::others);
    if (listener.should_stop()) return run.finish();
    run.warn_of_busy_timings();
    if (task) run.train(*task);
    return run.finish();
} catch (...) {
    rethrow_as_error();
}

SweepResult api::sweep(const SweepOptions& options) {
    SweepListener deaf;
    return sweep(options, deaf);
}

}  // namespace dusknet
