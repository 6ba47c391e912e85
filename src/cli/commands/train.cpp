#include "cli/command.h"
#include "cli/flags.h"
#include "cli/interruption.h"
#include "cli/operands.h"
#include "cli/reports/training_report.h"

namespace dusknet::cli::train_command {
namespace {

constexpr Flag minutes_flag{"minutes", "M", "Fit the schedule into this time"};
constexpr Flag steps_flag{"steps", "N", "Fit the schedule into N steps (default: the cfg's max_batches)"};
constexpr Flag seed_flag{"seed", "N", "Decides the initial weights, the order and the augmentation (default: 0)"};
constexpr Flag clear_flag{"clear", "", "Start at step 1, even if WEIGHTS is a checkpoint"};
constexpr Flag map_flag{"map", "", "Measure mAP now and then, and keep the best weights"};
constexpr Flag map_epochs_flag{"mAP_epochs", "N", "Measure it every N epochs (default: as often as is cheap)"};
constexpr Flag iou_thresh_flag{"iou_thresh", "X", "The IoU with a label that a match must exceed (default: 0.5)"};

TrainOptions training_options(const Arguments& arguments) {
    const ModelOperands operands = model_operands_with_data(arguments);
    const TrainingLength length = training_length(arguments, steps_flag, minutes_flag);
    TrainOptions options{.model = operands.model,
                         .data = operands.data,
                         .options = model_options(operands, arguments),
                         .seed = arguments.integer(seed_flag, seeds),
                         .steps = length.steps,
                         .minutes = length.minutes,
                         .clear = arguments.has(clear_flag),
                         .measures_map = arguments.has(map_flag),
                         .map_epochs = arguments.integer(map_epochs_flag, {1, 1'000'000})};
    options.iou_threshold = arguments.real(iou_thresh_flag, fraction).value_or(options.iou_threshold);
    return options;
}

bool run(const Arguments& arguments) {
    const TrainOptions options = training_options(arguments);
    TrainingReport report(options);
    report.conclude(train(options, report));
    obey_interruption();
    return true;
}

}  // namespace

Command describe() {
    return {
        .name = "train",
        .operands = "[DATA] MODEL",
        .summary = "Trains a detector on labelled images",
        .details =
            "Starts from scratch, fine-tunes WEIGHTS, or resumes if that is a _last.weights. Checkpoints, a chart and\n"
            "a CSV go into DATA's backup folder. Ctrl-C saves. A cfg needs no weights. A project resumes its\n"
            "unfinished run. To fine-tune an ONNX file, make a project of it with `new -from`.",
        .example = "signs -minutes 5 -map",
        .flags = with_engine_flags(
            {minutes_flag, steps_flag, map_flag, map_epochs_flag, iou_thresh_flag, seed_flag, clear_flag, size_flag}),
        .run = run};
}

}  // namespace dusknet::cli::train_command
