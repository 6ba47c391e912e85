#include <fmt/core.h>

#include "api/dusknet/evaluate.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/wording.h"
#include "core/stopwatch.h"
#include "formats/text.h"

namespace dusknet::cli::map_command {
namespace {

constexpr Flag thresh_flag{"thresh", "X", "The score above which TP, FP and F1 count a box (default: 0.25)"};
constexpr Flag iou_thresh_flag{"iou_thresh", "X", "The IoU with a label that a match must exceed (default: 0.5)"};
constexpr Flag points_flag{"points", "N",
                           "0 for the area under the curve (the default), 11 for VOC 2007, 101 for COCO"};
constexpr Flag json_flag{"json", "", "Print the figures, curves and mistakes as JSON"};
constexpr Flag html_flag{"html", "FILE", "Also write a report: curves, a confusion matrix, and the mistakes drawn"};

PrecisionOptions precision_options(const Arguments& arguments) {
    PrecisionOptions options;
    options.score_threshold = arguments.real(thresh_flag, fraction).value_or(options.score_threshold);
    options.iou_threshold = arguments.real(iou_thresh_flag, fraction).value_or(options.iou_threshold);
    options.recall_points = arguments.integer(points_flag, {0, 10'001}).value_or(options.recall_points);
    if (options.recall_points == 1) throw Error("-points cannot be 1", "give 0, or at least 2");
    return options;
}

/// Scripts match these lines exactly, down to the spaces.
std::string darknet_report(const PrecisionReport& report, const PrecisionOptions& options) {
    const Tally& all = report.tally;
    std::string text = "\n calculation mAP (mean average precision)...\n";
    text += fmt::format("\n detections_count = {}, unique_truth_count = {}  \n", report.detections, all.labels);
    for (size_t id = 0; id < report.classes.size(); ++id) {
        const ClassPrecision& each = report.classes[id];
        text += fmt::format("class_id = {}, name = {}, ap = {:.2f}%   \t (TP = {}, FP = {}) \n", id, each.name,
                            100 * each.average_precision, each.tally.true_positives, each.tally.false_positives);
    }
    text += fmt::format("\n for conf_thresh = {:.2f}, precision = {:.2f}, recall = {:.2f}, F1-score = {:.2f} \n",
                        options.score_threshold, all.precision(), all.recall(), all.f1());
    text += fmt::format(" for conf_thresh = {:.2f}, TP = {}, FP = {}, FN = {}, average IoU = {:.2f} % \n",
                        options.score_threshold, all.true_positives, all.false_positives, all.false_negatives(),
                        100 * all.average_iou());
    text += fmt::format("\n IoU threshold = {:2.0f} %, used {} \n", 100 * options.iou_threshold,
                        options.recall_points == 0 ? "Area-Under-Curve for each unique Recall"
                                                   : fmt::format("{} Recall-points", options.recall_points));
    return text + fmt::format(" mean average precision (mAP@{:.2f}) = {:f}, or {:.2f} % \n", options.iou_threshold,
                              report.map, 100 * report.map);
}

/// Scripts grep for "mAP@" and "mean average precision", so these lines say neither.
std::string added_report(const PrecisionReport& report) {
    std::string text = fmt::format("\nCOCO AP[.50:.95] = {:f}\n", report.coco_ap);
    const std::vector<int>& unlabelled = report.unlabelled_classes;
    if (unlabelled.empty()) return text;
    text += fmt::format("\nWithout labels, and so counted as 0 in Darknet's mean: {}\n",
                        joined(unlabelled, ", ", [&](int id) { return report.classes[id].name; }));
    return text + fmt::format("Mean AP over the {} with labels = {:f}\n",
                              counted(report.classes.size() - unlabelled.size(), "class", "classes"),
                              report.labelled_map);
}

std::string advice(const PrecisionReport& report) {
    const auto of_size = [](const SizePrecision& size) {
        return fmt::format("{} {}", size.name, size.labels > 0 ? fmt::format("{:.3f}", size.coco_ap) : "none");
    };
    return fmt::format("COCO AP by size: {}\nF1 is highest, at {:.2f}, with -thresh {:.2f}\n",
                       joined(report.sizes, ", ", of_size), std::ranges::max(report.curves.f1),
                       report.curves.best_threshold);
}

bool run(const Arguments& arguments) {
    auto options = call_options<EvaluateOptions>(model_operands_with_data(arguments), arguments);
    options.precision = precision_options(arguments);
    options.max_overlap = arguments.real(nms_flag, fraction);
    options.agnostic = arguments.has(agnostic_flag);
    options.report = arguments.text(html_flag);

    ConsoleListener listener;
    const Stopwatch stopwatch;
    const PrecisionReport report = evaluate(options, listener);
    print_aside(fmt::format("Total Detection Time: {:.0f} Seconds\n", stopwatch.elapsed_ms() / 1000));
    print(arguments.has(json_flag) ? report_json(report, options.precision) + "\n"
                                   : darknet_report(report, options.precision) + added_report(report));
    if (!arguments.has(json_flag)) print_aside(advice(report));
    if (options.report) announce("the report", *options.report);
    return listener.faults() == 0;
}

}  // namespace

Command describe() {
    return {.name = "map",
            .operands = "[DATA] MODEL",
            .summary = "Measures mean average precision on labelled images",
            .details =
                "Runs DATA's valid images, and prints Darknet's report, then COCO's AP[.50:.95]. DATA may also be a\n"
                "labelled folder or a data.yaml, whose classes are matched with the model's by name.",
            .example = "yolo26n.onnx photos/data.yaml -html report.html",
            .flags = with_evaluation_flags(
                {thresh_flag, iou_thresh_flag, points_flag, names_flag, agnostic_flag, json_flag, html_flag}),
            .run = run};
}

}  // namespace dusknet::cli::map_command
