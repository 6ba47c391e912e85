#include <fmt/core.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/operands.h"
#include "cli/wording.h"
#include "dataset/dataset.h"
#include "detect/anchors.h"
#include "formats/data.h"
#include "formats/inputs.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

constexpr Flag clusters_flag{"num_of_clusters", "N", "How many anchors to find (default: 5)"};
constexpr Flag width_flag{"width", "N", "The network's width in pixels; for [region], in cells"};
constexpr Flag height_flag{"height", "N", "Its height, likewise"};

constexpr std::string_view anchors_file = "anchors.txt";
constexpr std::string_view counters_file = "counters_per_class.txt";

int extent(const Arguments& arguments, const Flag& flag) {
    arguments.required(flag);
    return *arguments.integer(flag, {1, 1 << 16});
}

std::vector<Anchor> box_sizes(const Dataset& dataset) {
    std::vector<Anchor> sizes;
    for (size_t image = 0; image < dataset.images.size(); ++image) {
        for (const Label& label : dataset.labels(image)) sizes.push_back({label.width, label.height});
    }
    return sizes;
}

/// Darknet takes a width of up to 32 for a number of cells, which calls for decimals.
std::string anchor_list(const AnchorFit& fit, Size size) {
    return joined(fit.anchors, ", ", [&](Anchor anchor) {
        return fmt::format("{0:3.{2}f},{1:3.{2}f}", anchor.width * size.width, anchor.height * size.height,
                           size.width > 32 ? 0 : 4);
    });
}

std::string counters_line(const Dataset& dataset, std::optional<int> classes) {
    std::vector<int64_t> counts = dataset.labels_per_class;
    while (!classes && counts.back() == 0) counts.pop_back();
    return fmt::format("counters_per_class = {}", fmt::join(counts, ", "));
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"DATA"});
    const int clusters = arguments.integer(clusters_flag, {1, 1000}).value_or(5);
    const Size size{extent(arguments, width_flag), extent(arguments, height_flag)};
    const DataFile data(arguments.operands.front());
    warn(data.warnings());
    const std::optional<int> classes = data.count("classes");
    const Dataset dataset = read_dataset(data.file("train"), classes.value_or(max_unstated_classes));
    warn(dataset.warnings);

    Inputs inputs;
    inputs.add_data(data);
    for (const std::string& image : dataset.images) inputs.add_with_labels(image);
    inputs.check(anchors_file, output_kinds::fixed_name());
    inputs.check(counters_file, output_kinds::fixed_name());

    const std::vector<Anchor> sizes = box_sizes(dataset);
    const AnchorFit fit = fit_anchors(sizes, clusters);
    const std::string anchors = anchor_list(fit, size);
    const std::string counters = counters_line(dataset, classes);
    inputs.write(anchors_file, output_kinds::fixed_name(), anchors);
    inputs.write(counters_file, output_kinds::fixed_name(), counters);
    announce("the anchors of " + counted(sizes.size(), "label"), anchors_file);
    print(fmt::format("{}\n\n avg IoU = {:.2f} % \n\nanchors = {}\n", counters, 100 * fit.average_iou, anchors));
    return true;
}

}  // namespace

Command calc_anchors_command() {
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

}  // namespace dusknet::cli
