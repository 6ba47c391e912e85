#include "cli/reports/sweep_report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/console.h"
#include "cli/interruption.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

std::string map_text(const Accuracy& accuracy) {
    const auto [low, high] = interval_of(accuracy.resampled);
    return fmt::format("{:.3f} ({:.3f} to {:.3f})", accuracy.map, low, high);
}

/// The trained candidates if there are any, and otherwise the first front.
std::string leaders_table(const SweepResult& standings) {
    const bool is_trained = std::ranges::any_of(standings.rows, [](const Standing& row) { return row.map_front > 0; });
    std::vector<const Standing*> leaders;
    for (const Standing& row : standings.rows) {
        if (is_trained ? row.map_front > 0 : row.nwot_front == 1) leaders.push_back(&row);
    }
    if (leaders.empty()) return "";
    std::ranges::sort(leaders, {}, [](const Standing* row) { return row->latency->forward_ms; });
    const bool has_tie = std::ranges::count_if(standings.rows, &Standing::ties_with_best) > 1;
    constexpr Table::Align right = Table::Align::right;
    Table table({{is_trained ? "trained" : "first front"},
                 {"ms", right},
                 {"end-to-end p95", right},
                 {"multiply-adds", right},
                 {"parameters", right},
                 {"NWOT", right},
                 {is_trained ? "mAP@0.50:0.95" : ""}});
    for (const Standing* row : leaders) {
        const UntrainedScore& score = *row->score;
        table.add({row->candidate.name, fmt::format("{:.2f}", row->latency->forward_ms),
                   fmt::format("{:.2f}", row->latency->p95_ms), with_prefix(score.macs, ""),
                   with_prefix(score.parameters, ""), score.nwot ? fmt::format("{:.2f}", *score.nwot) : "",
                   row->accuracy ? map_text(*row->accuracy) + (has_tie && row->ties_with_best ? " *" : "") : ""});
    }
    return table.text() +
           (has_tie ? "\n  * Ties with the best: the validation images cannot tell them apart.\n\n" : "\n");
}

std::string winner_text(const Standing& winner, const ModelSource& files, const SweepOptions& options) {
    const std::string cfg = shell_word(files.model);
    const std::string heading =
        fmt::format("Winner: {}, at {:.2f} ms", winner.candidate.name, winner.latency->forward_ms);
    if (!winner.accuracy) {
        return fmt::format(
            "{}, by NWOT alone; -data would train the best and compare their mAP\n\nNext:\n"
            "  {} new PHOTOS -from {} -out DIR\n",
            heading, program_word(), cfg);
    }
    const std::string model = cfg + " " + shell_word(files.weights);
    return fmt::format("{} and mAP {}\n\nNext:\n  {} train {} {} -map\n", heading, map_text(*winner.accuracy),
                       program_word(), options.data.empty() ? "DATA" : shell_word(options.data), model);
}

void warn_of_disturbed_timings(const SweepResult& standings) {
    const int64_t disturbed = std::ranges::count_if(standings.rows, [&](const Standing& row) {
        return row.is_too_slow && row.latency->total_ms <= *standings.max_ms &&
               row.latency->p95_ms > 2 * row.latency->total_ms;
    });
    if (disturbed == 0) return;
    warn({Location(),
          fmt::format("{} missed -max-ms only in passes that took over twice the median",
                      counted(disturbed, "candidate")),
          "if the machine was busy, run this again with -retime"});
}

Diagnostic why_no_winner(const SweepResult& standings) {
    if (const int64_t doubts = std::ranges::count_if(standings.rows, &Standing::is_in_doubt); doubts > 0) {
        return {
            {},
            fmt::format("there is no winner yet, since {} missed -max-ms while the machine was busy",
                        counted(doubts, "candidate")),
            "run this again when it is quiet; if it never is, DUSKNET_BUSY_PERCENT=100 takes the times as they are"};
    }
    const Standing* fastest = nullptr;
    for (const Standing& row : standings.rows) {
        if (!row.is_too_slow) continue;
        if (fastest == nullptr || row.latency->p95_ms < fastest->latency->p95_ms) fastest = &row;
    }
    if (fastest == nullptr || std::ranges::any_of(standings.rows, &Standing::is_eligible)) {
        return {{},
                fmt::format("there is no winner, since no candidate{} has {}",
                            fastest != nullptr ? " within -max-ms" : "", standings.task ? "been trained" : "a score")};
    }
    return {{},
            fmt::format("no candidate is within {} ms; the fastest, {}, takes {:.2f} ms", *standings.max_ms,
                        fastest->candidate.name, fastest->latency->p95_ms),
            "raise -max-ms, or add a smaller -size or -width"};
}

}  // namespace

bool SweepReport::should_stop() { return is_interrupted(); }

void SweepReport::failed(const Candidate& candidate, const std::string& reason) { fault({{candidate.name}, reason}); }

void SweepReport::training_step(int step, int steps, double average_loss, double seconds_left) {
    show_status(fmt::format("{}: step {}/{}, loss {:.4g}, {} left", in_training_, step, steps, average_loss,
                            duration(seconds_left)));
}

void SweepReport::may_train(const TaskSummary& task, int fronts, size_t count) {
    const TrainingBudget& budget = task.budget;
    const std::string total = budget.steps
                                  ? "the total is known once all are timed"
                                  : fmt::format("that is {} at the most, for {}",
                                                duration(60.0 * budget.minutes * count), counted(count, "candidate"));
    note(fmt::format("{} of NWOT will be trained on {}; {}", counted(fronts, "front"), task.text(), total));
}

void SweepReport::measuring(const Candidate& candidate, size_t place, size_t count, double share) {
    constexpr double ms_between_log_lines = 30'000;
    defer_interruptions();
    if (place == 0) since_start_ = since_logged_ = {};
    std::string line = fmt::format("Timing {}/{}: {}", place + 1, count, candidate.name);
    if (place > 0) line += fmt::format(", about {} left", duration(since_start_.elapsed_ms() / 1000 * (1 / share - 1)));
    show_status(line);
    if (isatty(STDERR_FILENO) != 0 || since_logged_.elapsed_ms() < ms_between_log_lines) return;
    since_logged_ = {};
    print_aside(line + "\n");
}

void SweepReport::will_train(size_t count, double seconds) {
    defer_interruptions();
    print_aside(fmt::format("Training {} will take about {}; Ctrl-C saves, and the same command resumes\n",
                            counted(static_cast<int64_t>(count), "candidate"), duration(seconds)));
}

void SweepReport::training(const Candidate& candidate, size_t place, size_t count) {
    in_training_ = fmt::format("{}/{} {}", place + 1, count, candidate.name);
    show_status(in_training_);
}

void SweepReport::trained(const Candidate& /*candidate*/, const Accuracy& accuracy) {
    print_aside(fmt::format("Trained {}: mAP {} after {}\n", in_training_, map_text(accuracy),
                            counted(accuracy.steps, "step")));
}

bool SweepReport::conclude(const SweepResult& standings) const {
    announce("the results", standings.table);
    announce("the report", standings.report);
    const int64_t untimed = std::ranges::count_if(standings.rows, &Standing::awaits_measuring);
    const int64_t untrained = std::ranges::count_if(standings.rows, &Standing::awaits_training);
    if (untimed + untrained > 0) {
        cli::note(fmt::format("{} yet to be {}; other shards, or the whole command without -shard, finish the sweep",
                              counted(untimed > 0 ? untimed : untrained, "candidate is", "candidates are"),
                              untimed > 0 ? "timed on this kind of machine" : "trained"));
        return faults() == 0;
    }
    warn_of_disturbed_timings(standings);
    const Standing* winner = standings.winner();
    if (winner == nullptr) {
        report(why_no_winner(standings));
        return false;
    }
    print(leaders_table(standings) + winner_text(*winner, standings.winner_files, options_));
    return faults() == 0;
}

}  // namespace dusknet::cli
