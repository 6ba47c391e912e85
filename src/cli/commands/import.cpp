#include "api/dusknet/import.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "cli/wording.h"
#include "formats/text.h"

namespace dusknet::cli::import_command {
namespace {

constexpr Flag out_flag{"out", "DIR", "The folder to write to"};
constexpr Flag as_it_is_flag{"raw", "", "Take the file as it is, with no head and no preprocessing"};

std::string summary(const OnnxImportResult& result, bool raw) {
    Table table({{}, {}});
    if (result.family.empty()) {
        table.add({"recognised", fmt::format("{}, so the cfg ends with the last layers, and not the file's outputs",
                                             raw ? "nothing, as -raw asks" : "no head")});
    } else {
        table.add(
            {"recognised", fmt::format("{}, with {}", result.family, counted(result.classes, "class", "classes"))});
    }
    table.add({"network", fmt::format("{} and {}, at {}x{}", counted(result.layers, "layer"),
                                      counted(result.parameters, "parameter"), result.width, result.height)});
    for (const std::string& assumption : result.assumptions) table.add({"assumed", assumption});
    table.add({"licence", result.licence.empty() ? "the file states none" : result.licence});
    return table.text();
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"MODEL.onnx"});
    const Size size = arguments.size(size_flag).value_or(Size{});
    const OnnxImportOptions options{.model = arguments.operands.front(),
                                    .out = arguments.required(out_flag),
                                    .names = arguments.text(names_flag).value_or(""),
                                    .width = size.width,
                                    .height = size.height,
                                    .raw = arguments.has(as_it_is_flag)};
    ConsoleListener listener;
    const OnnxImportResult result = import_onnx(options, listener);
    print(summary(result, options.raw));
    const char* files =
        result.names.empty() ? "model.cfg and model.weights" : "model.cfg, model.weights and model.names";
    if (result.was_there) {
        note(fmt::format("{} already has this {}", options.out.string(), files));
    } else {
        announce(files, options.out);
    }
    print_aside(fmt::format(fmt::runtime(result.family.empty() ? "Next: {} profile {}\n" : "Next: {} test {} IMAGE\n"),
                            program_word(), shell_word(options.out)));
    return true;
}

}  // namespace

Command describe() {
    return {.name = "import",
            .operands = "MODEL.onnx -out DIR",
            .summary = "Writes an ONNX file as a cfg, weights and names, to read and edit",
            .details =
                "Every command takes an ONNX file as it is, so import one only to see or change its cfg. DIR then\n"
                "serves as MODEL. No file is replaced: if DIR has one that differs, nothing is written.",
            .example = "yolo26n.onnx -out yolo26n",
            .flags = {out_flag, as_it_is_flag, size_flag, names_flag},
            .run = run};
}

}  // namespace dusknet::cli::import_command
