#include "api/dusknet/profile.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/operands.h"
#include "cli/reports/profile_report.h"
#include "formats/text.h"

namespace dusknet::cli::profile_command {
namespace {

constexpr Flag sizes_flag{"size", "LIST", "Input sizes, as 288,416,640x384 (default: each model's)"};
constexpr Flag weights_flag{"weights", "FILE",
                            "Time these weights, or this int8 file, rather than its own or random ones"};
constexpr Flag budget_flag{"budget", "BYTES", "Name the layers whose working set exceeds this much, as 512KB"};
constexpr Flag runs_flag{"runs", "N", "Timed passes (default: about a second's worth)"};
constexpr Flag warmup_flag{"warmup", "N", "Passes before those (default: about a fifth of a second's worth)"};
constexpr Flag fps_flag{"fps", "X", "Pace the passes as a camera would, and add the 95th percentile"};
constexpr Flag image_flag{"image", "FILE", "Also time the way from this image's pixels to its objects"};
constexpr Flag unfused_flag{"unfused", "", "Give each layer its own kernel and row"};
constexpr Flag raw_flag{"raw", "", "Take an ONNX file as it is, with no head, and also time its other nodes"};
constexpr Flag json_flag{"json", "", "Print a JSON array, with an object for each model and size"};
constexpr Flag html_flag{"html", "FILE", "Also write a report: the networks side by side, their layers and a roofline"};

constexpr int max_runs = 100'000;

/// "512KB", "1.5 MiB" or "65536". As is usual for memory, a K is 1,024.
int64_t to_bytes(std::string_view name, std::string_view text) {
    constexpr double most = 1e15;
    const std::string lower = lower_case(text);
    std::string_view rest = lower;
    const auto drop = [&](std::string_view ending) {
        const bool is_there = rest.ends_with(ending);
        if (is_there) rest.remove_suffix(ending.size());
        return is_there;
    };
    drop("b");
    const double unit = drop("k") || drop("ki")   ? 0x1p10
                        : drop("m") || drop("mi") ? 0x1p20
                        : drop("g") || drop("gi") ? 0x1p30
                                                  : 1;
    const double bytes = parse_real(trim(rest)).value_or(0) * unit;
    if (bytes >= 1 && bytes <= most) return std::llround(bytes);
    throw Error(fmt::format("{} {} is not an amount of memory", name, in_quotes(text)), "write it as 512KB or 2MB");
}

/// Weights may also follow an ONNX file, a name or a project.
std::vector<ModelSource> models_to_time(const Arguments& arguments) {
    std::vector<ModelSource> models;
    for (const std::string& operand : arguments.operands) {
        if (!is_named_as_weights(operand)) {
            models.push_back({operand, arguments.text(weights_flag).value_or("")});
        } else if (!models.empty() && models.back().weights.empty() && is_whole_model(models.back().model)) {
            models.back().weights = operand;
        } else {
            throw Error({operand}, "is not a cfg", "put -weights before it, or leave it out");
        }
        check_precision(arguments, models.back());
    }
    return models;
}

bool run(const Arguments& arguments) {
    if (arguments.operands.empty()) throw UsageError("MODEL is missing");
    ProfileOptions options{.options = engine_options(arguments),
                           .runs = arguments.integer(runs_flag, {1, max_runs}),
                           .warmup = arguments.integer(warmup_flag, {0, max_runs}),
                           .fps = arguments.real(fps_flag, {0.1, 10'000}),
                           .unfused = arguments.has(unfused_flag),
                           .raw = arguments.has(raw_flag),
                           .report = arguments.text(html_flag),
                           .image = arguments.text(image_flag)};
    if (arguments.has(budget_flag)) options.budget = to_bytes(budget_flag.spelled(), arguments.required(budget_flag));
    for (const auto [width, height] : arguments.sizes(sizes_flag)) options.sizes.push_back({width, height});
    options.models = models_to_time(arguments);
    const bool json = arguments.has(json_flag);
    options.measures_limits = json || options.models.size() == 1;

    ConsoleListener console;
    const ProfileResult result = profile(options, console);
    if (options.report) announce("the report", *options.report);
    print(json ? profile_json(result, options) : profile_text(result, options));
    for (const NetworkProfile& network : result.networks) {
        if (json && network.kept_own_size) note(remark_on_size(network));
    }
    return true;
}

}  // namespace

Command describe() {
    return {
        .name = "profile",
        .operands = "MODEL ...",
        .summary = "Times each layer of a network, or compares networks and sizes",
        .details =
            "Times are the median over repeated passes of one image, without decoding or NMS. A cfg needs no weights.\n"
            "Fused layers share a row. Several models or sizes give one line each.",
        .example = "yolo26n.onnx cfg/yolov2.cfg -size 288,416,544",
        .flags = with_engine_flags({sizes_flag, weights_flag, budget_flag, runs_flag, warmup_flag, fps_flag, image_flag,
                                    unfused_flag, raw_flag, json_flag, html_flag}),
        .run = run};
}

}  // namespace dusknet::cli::profile_command
