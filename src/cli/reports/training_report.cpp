#include "cli/reports/training_report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/console.h"
#include "cli/interruption.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

std::string size_text(const TrainingOutlook& outlook) { return fmt::format("{}x{}", outlook.width, outlook.height); }

void forecast(double seconds) {
    const bool is_long = seconds > 3600;
    print_aside(fmt::format("This will take about {}{}\n", duration(seconds),
                            is_long ? "; -minutes M fits it into less, and Ctrl-C saves" : ""));
}

/// The flags that resuming must repeat: they change the result, and the state file does not hold them.
std::string unstored_flags(const TrainOptions& options, int threads) {
    const TrainOptions usual;
    std::string flags = fmt::format("-threads {}", threads);
    if (options.options.backend != usual.options.backend) flags += " -backend " + options.options.backend;
    if (options.iou_threshold != usual.iou_threshold) flags += fmt::format(" -iou_thresh {}", options.iou_threshold);
    return flags;
}

void explain_best(const TrainingResult& result) {
    const std::string score = fmt::format("with mAP {:.3f}", result.last.best_map);
    if (!result.best_step) return note(fmt::format("the _best of an earlier run stays, {}", score));
    announce(fmt::format("the best weights{}, {},", result.is_finished ? "" : " so far", score), result.best);
    if (!result.is_finished) return;
    note(*result.best_step == result.last.step ? "the best weights are the final ones: no earlier step has a higher "
                                                 "COCO AP beyond the noise of the valid images"
                                               : fmt::format("the best weights are from step {}, whose COCO AP is "
                                                             "above the final one beyond the noise of the valid images",
                                                             *result.best_step));
}

}  // namespace

void TrainingReport::start(const TrainingOutlook& outlook) {
    defer_interruptions();
    outlook_ = outlook;
    since_start_ = {};
    if (outlook.steps_done > 0) cli::note("-clear would start at step 1");
    print_aside(fmt::format(
        "Training {}for {} of {} at {}, on {}, with seed {} and {}\n", outlook.is_from_scratch ? "from scratch " : "",
        counted(outlook.steps, "step"), counted(outlook.batch, "image"), size_text(outlook),
        counted(outlook.images, "labelled image"), outlook.seed, counted(outlook.threads, "thread")));
    if (!outlook.seconds) return;
    if (outlook.steps_done == 0)
        print_aside(fmt::format("To repeat this run exactly, give -steps {} for -minutes\n", outlook.steps));
    forecast(*outlook.seconds);
    has_forecast_ = true;
}

void TrainingReport::step(const TrainingProgress& progress) {
    const TrainingStep& record = progress.record;
    const double elapsed = since_start_.elapsed_ms() / 1000;
    if (!has_forecast_ && (elapsed > 2 || record.step >= std::min(outlook_.steps_done + 20, outlook_.steps))) {
        forecast(elapsed + progress.seconds_left);
        has_forecast_ = true;
    }
    if (record.has_map()) latest_map_ = record.map;
    if (isatty(STDOUT_FILENO) == 0) {
        log(progress);
    } else if (record.has_map()) {
        print_aside(fmt::format("step {}: loss {:.4g}, mAP {:.3f}, COCO AP {:.3f}\n", record.step, record.average_loss,
                                record.map, progress.coco_ap));
    }
    show(progress);
}

bool TrainingReport::should_stop() { return is_interrupted() || stdout_failure_; }

// Log plotters match these lines exactly, down to the spaces.
void TrainingReport::log(const TrainingProgress& progress) {
    const TrainingStep& record = progress.record;
    std::string text = fmt::format(" {}: {:f}, {:f} avg loss, {:f} rate, {:f} seconds, {} images, {:f} hours left\n",
                                   record.step, record.loss, record.average_loss, record.rate, progress.step_seconds,
                                   record.seen, progress.seconds_left / 3600);
    if (record.has_map()) {
        text += fmt::format(
            " mean_average_precision (mAP@{0:.2f}) = {1:f} \n Last accuracy mAP@{0:.2f} = {2:.2f} %, best = {3:.2f} % "
            "\n",
            options_.iou_threshold, record.map, 100 * record.map, 100 * record.best_map);
    }
    try {
        print(text);
    } catch (...) {
        stdout_failure_ = std::current_exception();  // Ctrl-C also ends a `tee`
    }
}

void TrainingReport::show(const TrainingProgress& progress) {
    constexpr int width = 10;
    constexpr double ms_between_lines = 100;
    if (isatty(STDOUT_FILENO) != 0 && since_shown_.elapsed_ms() < ms_between_lines) return;
    since_shown_ = {};
    const TrainingStep& record = progress.record;
    show_status(fmt::format("│{:<{}}│ {}/{}  loss {:.4g}{}  {:.0f} img/s  {} left",
                            bar(static_cast<double>(record.step) / outlook_.steps, width), width, record.step,
                            outlook_.steps, record.average_loss,
                            latest_map_ >= 0 ? fmt::format("  mAP {:.3f}", latest_map_) : "",
                            progress.images_per_second, duration(progress.seconds_left)));
}

void TrainingReport::conclude(const TrainingResult& result) const {
    const TrainingStep& last = result.last;
    const double seconds = since_start_.elapsed_ms() / 1000;
    print_aside(fmt::format("{} step {} after {}, at {:.1f} images a second: loss {:.4g}{}\n",
                            result.is_finished ? "Finished" : "Stopped at", last.step, duration(seconds),
                            static_cast<double>(last.step - outlook_.steps_done) * outlook_.batch / seconds,
                            last.average_loss, last.has_map() ? fmt::format(", mAP {:.3f}", last.map) : ""));
    announce(result.is_finished ? "the weights" : "a checkpoint", result.weights);
    if (!result.best.empty()) explain_best(result);
    announce("a chart", result.chart);
    announce("its figures", result.csv);
    if (!result.report.empty()) announce("a report of the mistakes", result.report);

    const auto command = [&](std::string_view name, const std::filesystem::path& weights) {
        const std::string model = shell_word(options_.model.model);
        if (options_.data.empty()) return fmt::format("{} {} {}", program_word(), name, model);  // a project
        return fmt::format("{} {} {} {} {}", program_word(), name, shell_word(options_.data), model,
                           shell_word(weights));
    };
    if (result.is_finished) {
        print_aside(fmt::format("Next: {} {}{}\n", command("test", result.best.empty() ? result.weights : result.best),
                                shell_word(outlook_.sample_image),
                                outlook_.overrides_size ? " -size " + size_text(outlook_) : ""));
    } else {
        print_aside(fmt::format("To go on: {} {}\n", command("train", result.weights),
                                unstored_flags(options_, outlook_.threads)));
    }
    if (stdout_failure_ && !is_interrupted()) std::rethrow_exception(stdout_failure_);
}

}  // namespace dusknet::cli
