#include "api/dusknet/sweep.h"

#include <climits>

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/interruption.h"
#include "cli/operands.h"
#include "cli/reports/sweep_report.h"
#include "formats/text.h"

namespace dusknet::cli::sweep_command {
namespace {

constexpr Flag out_flag{"out", "DIR", "The sweep's folder; what it already holds is not done again"};
constexpr Flag depths_flag{"depth", "LIST", "Values of depth_multiple, as 0.33,0.67,1 (default: each cfg's)"};
constexpr Flag widths_flag{"width", "LIST", "Values of width_multiple, as 0.25,0.5 (default: each cfg's)"};
constexpr Flag sizes_flag{"size", "LIST", "Input sizes, as 160,320,640x384 (default: each cfg's)"};
constexpr Flag max_ms_flag{"max-ms", "X", "Drop those whose 95th percentile from pixels to boxes is slower"};
constexpr Flag data_flag{"data", "DATA", "Train the most promising on this data set, and compare their mAP"};
constexpr Flag minutes_flag{"minutes", "M", "How long each one trains (default: 5)"};
constexpr Flag steps_flag{"steps", "N", "Train each one for N steps instead"};
constexpr Flag seed_flag{"seed", "N", "The seed of each training run (default: 0)"};
constexpr Flag fronts_flag{"fronts", "N", "Train those on the first N fronts of NWOT against latency (default: 2)"};
constexpr Flag runs_flag{"runs", "N", "Timed passes (default: 200, or down to 5 for slow networks)"};
constexpr Flag batch_flag{"batch", "N", "Images in NWOT's batch (default: 8)"};
constexpr Flag retime_flag{"retime", "", "Time them again, even if this kind of machine has done so"};
constexpr Flag shard_flag{"shard", "I/N", "Do share I of N, beside other processes that use the same folder"};

constexpr RealBounds multiples{0.01, 100};

std::vector<ModelSource> models_of(const std::vector<std::string>& operands) {
    std::vector<ModelSource> models;
    for (const std::string& operand : operands) {
        const bool follows_cfg = !models.empty() && models.back().weights.empty();
        std::error_code ignored;
        const bool is_folder_of_weights =
            std::filesystem::is_directory(operand, ignored) && follows_cfg && !is_whole_model(models.back().model);
        if (has_extension(operand, ".data")) throw Error({operand}, "is not a cfg", "put -data before it");
        if ((is_folder_of_weights && !is_whole_model(operand)) || (follows_cfg && is_named_as_weights(operand))) {
            models.back().weights = operand;
        } else if (is_named_as_weights(operand)) {
            throw Error({operand}, "follows no cfg", "give each weights file right after its cfg");
        } else {
            models.push_back({operand});
        }
    }
    return models;
}

Shard shard_of(const Arguments& arguments) {
    const std::string text = arguments.text(shard_flag).value_or("1/1");
    const std::vector<std::string_view> parts = split(text, '/');
    if (parts.size() != 2) throw Error("-shard cannot be " + in_quotes(text), "give I/N, such as 3/8");
    const int count = to_integer("the N of -shard", parts[1], {1, 100'000});
    return {to_integer("the I of -shard", parts[0], {0, count}), count};
}

void refuse_flags_that_need_a_cfg(const Arguments& arguments) {
    for (const Flag& flag : {depths_flag, widths_flag, sizes_flag, data_flag}) {
        if (arguments.operands.empty() && arguments.has(flag)) throw UsageError(flag.spelled() + " needs a MODEL");
    }
}

SweepOptions sweep_options(const Arguments& arguments) {
    refuse_flags_that_need_a_cfg(arguments);
    const TrainingLength length = training_length(arguments, steps_flag, minutes_flag);
    const TrainingBudget usual;
    std::vector<Resolution> sizes;
    for (const auto [width, height] : arguments.sizes(sizes_flag)) sizes.push_back({width, height});
    return {.folder = arguments.required(out_flag),
            .models = models_of(arguments.operands),
            .grid = {.depths = arguments.reals(depths_flag, multiples),
                     .widths = arguments.reals(widths_flag, multiples),
                     .sizes = sizes},
            .options = engine_options(arguments),
            .timing = {.runs = arguments.integer(runs_flag, {1, 100'000}),
                       .max_ms = arguments.real(max_ms_flag, {1e-6, 1e9})},
            .nwot_images = arguments.integer(batch_flag, {2, 256}),
            .times_again = arguments.has(retime_flag),
            .shard = shard_of(arguments),
            .data = arguments.text(data_flag).value_or(""),
            .budget = {.minutes = length.minutes.value_or(usual.minutes),
                       .steps = length.steps,
                       .seed = arguments.integer(seed_flag, seeds).value_or(usual.seed)},
            .fronts = arguments.integer(fronts_flag, {1, INT_MAX})};
}

bool run(const Arguments& arguments) {
    const SweepOptions options = sweep_options(arguments);
    SweepReport report(options);
    if (options.data.empty() && (arguments.has(minutes_flag) || arguments.has(steps_flag))) {
        report.note("nothing is trained without -data");
    }
    const bool went_well = report.conclude(sweep(options, report));
    obey_interruption();
    return went_well;
}

}  // namespace

Command describe() {
    return {
        .name = "sweep",
        .operands = "[MODEL ...] -out DIR",
        .summary = "Finds the most accurate detector that fits a time budget on this machine",
        .details =
            "Times each cfg at each depth, width and size, and scores it by NWOT, which needs no training. Writes\n"
            "DIR/results.csv, DIR/report.html and the winner. A cfg with WEIGHTS, or a pulled model, is fine-tuned.\n"
            "Without a MODEL, the sweep in DIR is timed on this machine, and keeps its trained results.\n"
            "An ONNX file must be imported first.",
        .example = "cfg/families/*.cfg -width 0.25,0.5 -size 160,320 -max-ms 10 -out search",
        .flags =
            with_engine_flags({out_flag, depths_flag, widths_flag, sizes_flag, max_ms_flag, data_flag, minutes_flag,
                               steps_flag, seed_flag, fronts_flag, runs_flag, batch_flag, retime_flag, shard_flag}),
        .run = run};
}

}  // namespace dusknet::cli::sweep_command
