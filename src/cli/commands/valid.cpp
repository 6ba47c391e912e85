#include "api/dusknet/evaluate.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace dusknet::cli::valid_command {
namespace {

constexpr Flag out_flag{"out", "NAME", "How the files' names start (default: comp4_det_test_, or coco_results)"};

bool run(const Arguments& arguments) {
    auto options = call_options<DetectionFilesOptions>(model_operands_with_data(arguments), arguments);
    options.prefix = arguments.text(out_flag);
    options.max_overlap = arguments.real(nms_flag, fraction);
    options.agnostic = arguments.has(agnostic_flag);

    ConsoleListener listener;
    const DetectionFiles written = write_detection_files(options, listener);
    if (written.format == DetectionFiles::Format::coco) {
        announce("the boxes", written.files.front());
    } else {
        announce("a file for each class", written.prefix + "*.txt");
    }
    return listener.faults() == 0;
}

}  // namespace

Command describe() {
    return {
        .name = "valid",
        .operands = "[DATA] MODEL",
        .summary = "Writes detections for the VOC or COCO evaluation tools",
        .details =
            "Runs the images of DATA's valid list, which need no labels. DATA's eval is voc (the default) or coco,\n"
            "and its results is the folder to write to (default: results).",
        .example = "coco.data yolo26n.onnx",
        .flags = with_evaluation_flags({out_flag, names_flag, agnostic_flag}),
        .run = run};
}

}  // namespace dusknet::cli::valid_command
