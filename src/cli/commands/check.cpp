#include <fmt/core.h>

#include <functional>
#include <numeric>

#include "api/dusknet/project.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/operands.h"
#include "cli/table.h"
#include "formats/text.h"

namespace dusknet::cli::check_command {
namespace {

constexpr Flag draw_flag{"draw", "FILE", "Write a JPEG of training images with their labels, plain and augmented"};

/// The boxes of each class and the doubtful files, with a column for each list.
std::string list_table(const CheckResult& result) {
    std::vector<Table::Column> columns{{"boxes"}};
    for (const CheckedList& list : result.lists) columns.push_back({list.name, Table::Align::right});
    Table table(columns);
    const auto add_row = [&](const std::string& title, const auto& count_in) {
        std::vector<std::string> cells{title};
        for (const CheckedList& list : result.lists) cells.push_back(std::to_string(std::invoke(count_in, list)));
        table.add(cells);
    };
    for (size_t id = 0; id < result.class_names.size(); ++id) {
        add_row(result.class_names[id], [&](const CheckedList& list) { return list.labels_per_class[id]; });
    }
    if (!result.class_names.empty()) table.add_rule();
    if (result.width > 0) {
        add_row(fmt::format("boxes under {} pixels at {}x{}", CheckedList::least_box_side, result.width, result.height),
                &CheckedList::small_boxes);
    }
    add_row("missing label files", &CheckedList::missing_label_files);
    add_row("empty label files", &CheckedList::empty_label_files);
    add_row("images turned by EXIF data", &CheckedList::turned_images);
    return table.text();
}

std::string check_summary(const CheckResult& result) {
    Table table({{}, {}});
    if (const std::optional<CheckedNetwork>& network = result.network; network && network->classes == 0) {
        table.add({"network", fmt::format("{} and no known head, at {}x{}", counted(network->layers, "layer"),
                                          result.width, result.height)});
    } else if (network) {
        table.add(
            {"network", fmt::format("a {} with {} and {}, at {}x{}", network->is_detector ? "detector" : "classifier",
                                    counted(network->layers, "layer"), counted(network->classes, "class", "classes"),
                                    result.width, result.height)});
    }
    if (!result.augmentation.empty()) table.add({"augmentation", result.augmentation});
    if (!result.multi_scale.empty()) table.add({"multi-scale", result.multi_scale});
    for (const CheckedList& list : result.lists) {
        const int64_t labels = std::reduce(list.labels_per_class.begin(), list.labels_per_class.end());
        table.add({list.name, fmt::format("{} with {}", counted(list.images, "image"), counted(labels, "label"))});
    }
    table.add({"found", fmt::format("{}, {}", counted(result.errors.size(), "error"),
                                    counted(result.warnings.size(), "warning"))});
    return table.text();
}

bool run(const Arguments& arguments) {
    const ModelOperands operands = model_operands(arguments);
    expect_operands(operands.rest, {});
    ConsoleListener listener;
    const CheckResult result = check({.model = operands.model,
                                      .data = operands.data,
                                      .options = model_options(operands, arguments),
                                      .contact_sheet = arguments.text(draw_flag)},
                                     listener);
    for (const Diagnostic& error : result.errors) report(error);
    warn(result.warnings);
    if (!result.lists.empty()) print(list_table(result) + "\n");
    print(check_summary(result));
    if (!result.contact_sheet.empty()) announce("the contact sheet", result.contact_sheet);
    return result.errors.empty();
}

}  // namespace

Command describe() {
    return {.name = "check",
            .operands = "[DATA] MODEL",
            .summary = "Reports every problem in a model and its data set at once",
            .details =
                "Reads the cfg, the weights and the names, and every image and label of DATA's train and valid lists.\n"
                "Shows what would be learnt: the boxes of each class, and the augmentation.\n"
                "Errors make it fail; warnings do not. A cfg needs no weights.",
            .example = "signs -draw sheet.jpg",
            .flags = {draw_flag, size_flag, names_flag, threads_flag},
            .run = run};
}

}  // namespace dusknet::cli::check_command
