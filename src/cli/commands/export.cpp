#include "api/dusknet/export.h"

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/wording.h"

namespace dusknet::cli::export_command {
namespace {

constexpr Flag out_flag{"out", "FILE", "The ONNX file to write"};
constexpr Flag raw_flag{"raw", "", "Stop at the tensors that feed the heads"};
constexpr Flag every_op_flag{"every_op", "", "For an int8 file: round after every operator, for integer-only devices"};
constexpr Flag unsigned_flag{"unsigned", "", "With -signed_weights: keep the activations unsigned, for x86 runtimes"};
constexpr Flag signed_weights_flag{"signed_weights", "",
                                   "For an int8 file: as integer-only devices want; saturates on x86 without VNNI"};

bool run(const Arguments& arguments) {
    const ModelOperands operands = model_operands(arguments);
    expect_operands(operands.rest, {});
    auto options = call_options<ExportOptions>(operands, arguments);
    options.out = arguments.required(out_flag);
    options.raw = arguments.has(raw_flag);
    options.round_every_op = arguments.has(every_op_flag);
    options.unsigned_activations = arguments.has(unsigned_flag);
    options.signed_weights = arguments.has(signed_weights_flag);

    ConsoleListener listener;
    const ExportResult result = export_onnx(options, listener);
    announce(with_prefix(static_cast<double>(result.bytes), "B"), result.file);
    return true;
}

}  // namespace

Command describe() {
    return {.name = "export",
            .operands = "[DATA] MODEL -out FILE",
            .summary = "Writes a network as an ONNX file",
            .details =
                "The input is float (1, channels, height, width), from 0 to 1. The outputs are boxes and scores,\n"
                "before NMS. The class names and the preprocessing are in the file's metadata. An int8 file gives\n"
                "the QDQ form.",
            .example = "signs -out signs.onnx -size 640x384",
            .flags = {out_flag, raw_flag, every_op_flag, unsigned_flag, signed_weights_flag, size_flag, names_flag,
                      letter_box_flag},
            .run = run};
}

}  // namespace dusknet::cli::export_command
