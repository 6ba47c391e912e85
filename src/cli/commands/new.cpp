#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "dataset/import/import.h"
#include "formats/text.h"
#include "train/project/adapt_cfg.h"
#include "train/project/project.h"

namespace dusknet::cli {
namespace {

constexpr Flag out_flag{"out", "DIR", "The folder to make"};
constexpr Flag from_flag{"from", "CFG",
                         "The network to start from: a cfg file, or the name of a pulled or shipped model"};
constexpr Flag classes_flag{"classes", "LIST", "The classes to keep, and new names: stop=stopsign,speedlimit"};
constexpr Flag seed_flag{"seed", "N", "Decides the split, if the folder has none (default: 0)"};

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

void report_errors(const std::vector<Diagnostic>& errors) {
    constexpr size_t shown = 20;
    for (size_t i = 0; i < std::min(errors.size(), shown); ++i) report(errors[i]);
    if (errors.size() > shown) note(fmt::format("and {} more", errors.size() - shown));
}

std::string count_table(const Collection& collection) {
    Table table({{}, {"train", Table::Align::right}, {"valid", Table::Align::right}});
    const auto add = [&](const std::string& title, int64_t train, int64_t valid) {
        table.add({title, std::to_string(train), std::to_string(valid)});
    };
    add("images", collection.count(Subset::train), collection.count(Subset::valid));
    const std::vector<int64_t> train = collection.boxes_per_class(Subset::train);
    const std::vector<int64_t> valid = collection.boxes_per_class(Subset::valid);
    table.add_rule();
    for (size_t id = 0; id < train.size(); ++id) add(collection.names[id], train[id], valid[id]);
    return table.text();
}

std::string summary(const Import& import, const BaseNetwork& base, const Recipe& recipe, Size size) {
    Table table({{}, {}});
    table.add({"labels", import.labels});
    table.add({"split", import.split});
    table.add(
        {"network", fmt::format("{} at {}, {}", std::filesystem::path(base.cfg.net.where.file).filename().string(),
                                to_string(size), base.weights ? "from its weights" : "from scratch")});
    table.add({"training", counted(recipe.steps, "step")});
    table.add({"flip", recipe.mirrored_class ? fmt::format("off, since a mirror may change the class {}",
                                                           in_quotes(*recipe.mirrored_class))
                                             : "on; set flip=0 in the cfg if left and right tell your classes apart"});
    return table.text() + "\n" + count_table(import.collection);
}

std::string next_commands(const Project& project, const BaseNetwork& base) {
    const std::string files = shell_word(project.data_file()) + " " + shell_word(project.cfg_file());
    return fmt::format("\nNext:\n  {0} check {1}\n  {0} train {1}{2} -map\n", program_word(), files,
                       base.weights ? " " + shell_word(*base.weights) : "");
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"FOLDER"});
    const std::filesystem::path source = arguments.operands.front();
    const Project project(arguments.required(out_flag), source);
    const BaseNetwork base = find_base_network(arguments.text(from_flag), arguments.size(size_flag));
    std::optional<Size> size = base.size;

    const Import import =
        import_folder(source, {.classes = class_choices(arguments),
                               .seed = static_cast<uint64_t>(arguments.integer(seed_flag, seeds).value_or(0)),
                               .threads = plan_options(arguments).threads});
    const Collection& collection = import.collection;
    report_errors(collection.errors);
    if (!collection.errors.empty()) return false;

    if (!size && base.is_built_in) size = size_for(collection);
    const Recipe recipe = recipe_for(collection);
    const NewCfg cfg = adapt_cfg(base, collection, recipe, size);
    project.write(collection, cfg.lines);

    warn(collection.warnings.list());
    if (base.size_note) note(base.size_note->text());
    warn(cfg.warnings);
    if (base.is_built_in && !arguments.has(from_flag)) {
        note("after `detector pull yolo-fastest-1.1`, new starts from a network that knows everyday objects");
    }
    print(summary(import, base, recipe, cfg.size) + next_commands(project, base));
    return true;
}

}  // namespace

Command new_command() {
    return {
        .name = "new",
        .operands = "FOLDER -out DIR",
        .summary = "Makes a detector that is ready to train from a folder of labelled images",
        .details =
            "Reads YOLO, PASCAL VOC, COCO or LabelMe labels as Roboflow, CVAT, Label Studio and others export them,\n"
            "and writes DIR/model.data, model.cfg and model.names. FOLDER is never changed. The network is\n"
            "Yolo-Fastest 1.1 if it has been pulled, and otherwise Squeezed Edge YOLO.",
        .example = "photos -out signs -classes stop=stopsign,speedlimit",
        .flags = {out_flag, from_flag, classes_flag, size_flag, seed_flag, threads_flag},
        .run = run};
}

}  // namespace dusknet::cli
