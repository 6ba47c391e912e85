#include <fmt/core.h>

#include "api/dusknet/project.h"
#include "cli/command.h"
#include "cli/console.h"
#include "formats/text.h"

namespace dusknet::cli::calc_anchors_command {
namespace {

constexpr Flag clusters_flag{"num_of_clusters", "N", "How many anchors to find (default: 5)"};
constexpr Flag width_flag{"width", "N", "The network's width in pixels; for [region], in cells"};
constexpr Flag height_flag{"height", "N", "Its height, likewise"};

int extent(const Arguments& arguments, const Flag& flag) {
    arguments.required(flag);
    return *arguments.integer(flag, {1, 1 << 16});
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"DATA"});
    AnchorOptions options{.data = arguments.operands.front(),
                          .width = extent(arguments, width_flag),
                          .height = extent(arguments, height_flag),
                          .out = ""};
    options.count = arguments.integer(clusters_flag, {1, 1000}).value_or(options.count);
    ConsoleListener listener;
    const AnchorResult found = calc_anchors(options, listener);
    announce("the anchors of " + counted(found.labels, "label"), "anchors.txt");
    print(fmt::format("{}\n\n avg IoU = {:.2f} % \n\nanchors = {}\n", found.counters_text, 100 * found.average_iou,
                      found.anchors_text));
    return true;
}

}  // namespace

Command describe() {
    return {.name = "calc_anchors",
            .operands = "DATA -width N -height N",
            .summary = "Finds the anchors that suit a data set",
            .details =
                "Clusters the labels of DATA's train list, and writes anchors.txt and counters_per_class.txt.\n"
                "The same labels always give the same anchors.",
            .example = "obj.data -num_of_clusters 6 -width 416 -height 416",
            .flags = {clusters_flag, width_flag, height_flag},
            .run = run};
}

}  // namespace dusknet::cli::calc_anchors_command
