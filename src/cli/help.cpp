#include "cli/help.h"

#include <fmt/core.h>

#include "cli/table.h"

namespace dusknet::cli {

namespace {

constexpr std::string_view about_models =
    "MODEL is an .onnx file, a model's name, a folder from new or import, or CFG WEIGHTS. A .weights or .int8\n"
    "file after any of the first three replaces its weights. DATA is a .data file or a project, which is a\n"
    "folder from new. A project as MODEL needs no other DATA.\n";

}  // namespace

std::string version_text() { return "Dusknet " DUSKNET_VERSION "\n"; }

std::string program_help(std::span<const Command> commands) {
    Table table({{}, {}});
    for (const Command& command : commands) table.add({std::string(command.name), std::string(command.summary)});
    return fmt::format(R"(Dusknet runs detectors and classifiers from ONNX and Darknet files, fast, on a CPU.

usage: detector COMMAND [ARGUMENT ...] [FLAG ...]

Commands:
{}
{}
Darknet's spellings work too: detector test, detect, yolo test, classifier predict and classify.
Flags take one dash or two, and may stand anywhere. 'detector COMMAND --help' lists a command's flags,
and 'detector --version' gives the version.

Examples:
  detector test yolo26n.onnx photos
  detector test yolov4-tiny.cfg yolov4-tiny.weights dog.jpg
  detector test cpuNet data/stop.jpg     (cpuNet and squeezed-edge-yolo come with Dusknet)
)",
                       table.text(), about_models);
}

std::string command_help(const Command& command) {
    Table table({{}, {}});
    for (const Flag& flag : command.flags) {
        table.add({fmt::format("-{} {}", flag.name, flag.value), std::string(flag.help)});
    }
    const std::string flags = command.flags.empty() ? "" : fmt::format("Flags:\n{}\n", table.text());
    const bool takes_model = command.operands.find("MODEL") != std::string_view::npos && command.name != "import";
    const std::string models = takes_model ? std::string(about_models) + "\n" : "";
    return fmt::format("{}.\n\n{}\n\n{}\n\n{}{}Example:\n  detector {} {}\n", command.summary, usage_line(command),
                       command.details, models, flags, command.name, command.example);
}

std::string usage_line(const Command& command) {
    return fmt::format("usage: detector {} {}", command.name, command.operands);
}

}  // namespace dusknet::cli
