#include <fmt/core.h>

#include "api/dusknet/project.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli::new_command {
namespace {

constexpr Flag out_flag{"out", "DIR", "The folder to make"};
constexpr Flag from_flag{"from", "MODEL",
                         "The network to start from: an ONNX file, a cfg, a project, or a model's name"};
constexpr Flag classes_flag{"classes", "LIST", "The classes to keep, and new names: stop=stopsign,speedlimit"};
constexpr Flag seed_flag{"seed", "N", "Decides the split, if the folder has none (default: 0)"};
constexpr Flag backgrounds_flag{"backgrounds", "DIR", "Photos that show none of the classes, against false alarms"};
constexpr Flag cut_flag{"tile", "", "Train and detect in tiles, for small objects in large photos"};
constexpr Flag cut_size_flag{"tile_size", "N",
                             "The tiles' side in pixels (default: to suit the boxes); 0 for no tiles"};

std::vector<ClassChoice> class_choices(const Arguments& arguments) {
    const std::optional<std::string> list = arguments.text(classes_flag);
    if (!list) return {};
    std::vector<ClassChoice> choices;
    for (const std::string_view item : split(*list, ',')) {
        const std::vector<std::string_view> sides = split(item, '=');
        if (sides.size() > 2 || sides.front().empty() || sides.back().empty()) {
            throw Error(fmt::format("-classes has {}", in_quotes(item)), "write NAME or OLD=NEW, with commas between");
        }
        choices.push_back({std::string(sides.front()), std::string(sides.size() == 2 ? sides.back() : "")});
    }
    return choices;
}

std::string count_table(const NewResult& project) {
    Table table({{}, {"train", Table::Align::right}, {"valid", Table::Align::right}});
    const auto add = [&](const ClassCount& row) {
        table.add({row.name, std::to_string(row.train), std::to_string(row.valid)});
    };
    add({"images", project.train_images, project.valid_images});
    table.add_rule();
    for (const ClassCount& row : project.classes) add(row);
    return table.text();
}

std::string summary(const NewResult& project) {
    Table table({{}, {}});
    table.add({"labels", project.labels});
    table.add({"split", project.split});
    table.add({"network", fmt::format("{} at {}x{}, {}", project.base, project.width, project.height,
                                      project.weights.empty() ? "from scratch" : "from its weights")});
    if (project.backgrounds > 0) table.add({"backgrounds", counted(project.backgrounds, "image")});
    if (project.tile_size > 0) {
        table.add({"tiles", fmt::format("{0} of {1}x{1} to train on; the model detects in tiles too", project.tiles,
                                        project.tile_size)});
    }
    table.add({"training", counted(project.steps, "step")});
    table.add({"flip", project.mirrored_class ? fmt::format("off, since a mirror may change the class {}",
                                                            in_quotes(*project.mirrored_class))
                                              : "on; set flip=0 in the cfg if left and right tell your classes apart"});
    return table.text() + "\n" + count_table(project);
}

std::string next_commands(const NewResult& project) {
    return fmt::format("\nNext:\n  {0} check {1}\n  {0} train {1} -map\n", program_word(),
                       shell_word(project.cfg.parent_path()));
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"FOLDER"});
    const Size size = arguments.size(size_flag).value_or(Size{});
    ConsoleListener listener;
    const NewResult project =
        new_project({.folder = arguments.operands.front(),
                     .out = arguments.required(out_flag),
                     .base = arguments.text(from_flag),
                     .classes = class_choices(arguments),
                     .width = size.width,
                     .height = size.height,
                     .seed = static_cast<uint64_t>(arguments.integer(seed_flag, seeds).value_or(0)),
                     .threads = engine_options(arguments).threads,
                     .backgrounds = arguments.text(backgrounds_flag).value_or(""),
                     .tile = arguments.has(cut_flag),
                     .tile_size = tile_size(arguments)},
                    listener);
    print(summary(project) + next_commands(project));
    return true;
}

}  // namespace

Command describe() {
    return {
        .name = "new",
        .operands = "FOLDER -out DIR",
        .summary = "Makes a detector that is ready to train from a folder of labelled images",
        .details =
            "Reads YOLO, PASCAL VOC, COCO or LabelMe labels as Roboflow, CVAT, Label Studio and others export them,\n"
            "and writes a project in DIR, which serves as MODEL and DATA. FOLDER is never changed. The network is\n"
            "the most accurate that has been pulled, and otherwise Squeezed Edge YOLO.",
        .example = "photos -out signs -classes stop=stopsign,speedlimit",
        .flags = {out_flag, from_flag, classes_flag, size_flag, backgrounds_flag, cut_flag, cut_size_flag, seed_flag,
                  threads_flag},
        .run = run};
}

}  // namespace dusknet::cli::new_command
