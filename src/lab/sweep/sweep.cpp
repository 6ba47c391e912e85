#include "lab/sweep/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"
#include "formats/text.h"
#include "lab/fingerprint.h"
#include "lab/sweep/merge_settings.h"
#include "lab/sweep/publish.h"
#include "lab/sweep/trials.h"
#include "lab/sweep/winner_files.h"
#include "runtime/contention.h"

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

class Sweep {
public:
    enum class Share { own, others };

    Sweep(const SweepOptions& options, ResultStore store, SweepListener& listener)
        : options_(options), store_(std::move(store)), listener_(listener) {}

    /// The shortlist is forgotten too if these timings have kept a candidate off it.
    void forget_timings() const {
        const std::vector<Standing> rows = store_.standings().rows;
        std::error_code ignored;
        for (size_t place = 0; place < rows.size(); ++place) {
            if (!options_.shard.owns(place)) continue;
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
            listener_.may_train(store_.settings, count);
    }

    /// The other shards' candidates are taken in reverse, so as to meet their owners late.
    void measure(Share share) {
        const bool own_share = share == Share::own;
        std::vector<const Candidate*> due;
        const std::vector<Candidate>& candidates = store_.settings.candidates;
        for (size_t place = 0; place < candidates.size(); ++place) {
            const Candidate& candidate = candidates[place];
            if (options_.shard.owns(place) == own_share && needs_measuring(store_, candidate))
                due.push_back(&candidate);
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
             "run the same command when it is quiet, which times them again"});
    }

    void train(const TrainingTask& task) {
        const Shortlist names = agree_on_shortlist();
        const Standings standings = publish(store_);
        std::vector<const Candidate*> due;
        double seconds = 0;
        for (size_t place = 0; place < names.size(); ++place) {
            const auto row =
                std::ranges::find(standings.rows, names[place], [](const Standing& any) { return any.candidate.name; });
            if (!options_.shard.owns(place) || row == standings.rows.end() || row->accuracy || !row->latency) continue;
            due.push_back(&row->candidate);
            seconds += training_seconds(*row, task);
        }
        if (!due.empty()) listener_.will_train(due.size(), seconds);
        for (size_t place = 0; place < due.size() && !listener_.should_stop(); ++place) {
            const Candidate& candidate = *due[place];
            const auto alone = store_.folder.lock(Fingerprint().add(candidate.name).text());
            if (store_.accuracy(candidate).read().value) continue;
            listener_.training(candidate, place, due.size());
            attempt(candidate, [&] { train_candidate(store_, candidate, task, options_.engine, listener_); });
            if (const auto accuracy = store_.accuracy(candidate).read().value) listener_.trained(candidate, *accuracy);
            publish(store_);
        }
    }

    Standings finish() const { return publish(store_); }

private:
    template <class Action>
    void attempt(const Candidate& candidate, const Action& action) {
        try {
            action();
        } catch (const Error& error) {
            listener_.fault({{candidate.name}, error.what()});
        }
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
            attempt(candidate, [&] { measure_candidate(store_, candidate, options_.engine); });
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

    const SweepOptions& options_;
    ResultStore store_;
    SweepListener& listener_;
    std::optional<Stopwatch> since_publishing_;
};

}  // namespace

Standings sweep(const SweepOptions& options, SweepListener& listener) {
    const SweepFolder folder(options.folder);
    std::optional<TrainingTask> task;
    if (options.data) task = read_training_task(*options.data, options.budget, options.engine.threads, listener);
    ResultStore store{.folder = folder,
                      .settings = merge_settings(options, task ? &*task : nullptr, folder),
                      .bench = describe_bench(options.engine)};
    for (const Candidate& candidate : store.settings.candidates) store.protect_training(candidate);
    protect_edited_winner(folder);
    folder.write_settings(store.settings);
    for (const Candidate& candidate : store.settings.candidates) {
        for (const Diagnostic& warning : candidate.warnings) listener.warn(warning);
        if (!candidate.failure.empty()) listener.fault({{candidate.name}, candidate.failure});
    }

    Sweep run(options, std::move(store), listener);
    if (options.times_again) run.forget_timings();
    if (task) run.announce_training();
    run.measure(Sweep::Share::own);
    // The fronts need every candidate, and the other shards may not even have started.
    if (task) run.measure(Sweep::Share::others);
    if (listener.should_stop()) return run.finish();
    run.warn_of_busy_timings();
    if (task) run.train(*task);
    return run.finish();
}

}  // namespace dusknet
