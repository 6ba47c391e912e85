#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/network.h"
#include "cli/wording.h"
#include "export/onnx.h"

namespace dusknet::cli {
namespace {

constexpr Flag out_flag{"out", "FILE", "The ONNX file to write"};
constexpr Flag raw_flag{"raw", "", "Stop at the tensors that feed the heads"};
constexpr Flag every_op_flag{"every_op", "", "For an int8 file: round after every operator, for integer-only devices"};
constexpr Flag unsigned_flag{"unsigned", "",
                             "For an int8 file: unsigned activations, which ONNX Runtime on x86 runs faster"};

bool run(const Arguments& arguments) {
    const ModelFiles files = model_files(arguments);
    expect_operands(files.rest, {});
    Network network(files, arguments, arguments.has(raw_flag) ? Network::Sizing::exact : Network::Sizing::rounded);
    const OnnxOptions options{.raw = arguments.has(raw_flag),
                              .unsigned_activations = arguments.has(unsigned_flag),
                              .class_names = network.class_names(),
                              .letter_box = network.letterbox()};
    const std::unique_ptr<OutputFile> file =
        network.inputs().create(arguments.required(out_flag), output_kinds::onnx_export());
    const Rounding rounding = arguments.has(every_op_flag) ? Rounding::after_every_op : Rounding::between_kernels;
    const std::string bytes =
        export_onnx(network.model().lower(network.size(), rounding), network.model().parameters(), options);
    file->write(bytes);
    file->commit();
    announce(with_prefix(bytes.size(), "B"), file->path());
    return true;
}

}  // namespace

Command export_command() {
    return {.name = "export",
            .operands = "[DATA] CFG WEIGHTS -out FILE",
            .summary = "Writes a network as an ONNX file",
            .details =
                "The input is float (1, channels, height, width), from 0 to 1. The outputs are boxes and scores,\n"
                "before NMS. The class names and the preprocessing are in the file's metadata. An int8 file gives\n"
                "the QDQ form.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights -out yolov4-tiny.onnx -size 640x384",
            .flags = {out_flag, raw_flag, every_op_flag, unsigned_flag, size_flag, names_flag, letter_box_flag},
            .run = run};
}

}  // namespace dusknet::cli
