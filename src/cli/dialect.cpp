#include "cli/dialect.h"

namespace dusknet::cli {
namespace {

constexpr std::string_view voc_names[] = {
    "aeroplane",   "bicycle", "bird",  "boat",      "bottle", "bus",         "car",   "cat",  "chair", "cow",
    "diningtable", "dog",     "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"};

Command spelling(std::string_view name, std::string_view details, const Dialect& dialect) {
    Command command = test_command(dialect);
    command.name = name;
    command.details = details;
    command.example = "model.cfg model.weights dog.jpg";
    return command;
}

}  // namespace

Command test_command() { return test_command({}); }

std::vector<Command> test_spellings() {
    using Lines = Dialect::Lines;
    return {
        spelling("detector test", "This is 'test' with Darknet's line for each head.", {.lines = Lines::detector}),
        spelling("detect", "This is 'detector test' with -thresh 0.24, and the names of cfg/coco.data if they fit.",
                 {.threshold = 0.24F, .lines = Lines::detector, .data = "cfg/coco.data"}),
        spelling("yolo test", "This is 'test' with -thresh 0.2, -nms 0.4, VOC's class names and YOLOv1's output lines.",
                 {.threshold = 0.2F, .max_overlap = 0.4F, .lines = Lines::yolo, .names = voc_names}),
        spelling("classifier predict", "This is 'test' with -t 1, unless DATA sets top.",
                 {.top = 1, .lines = Lines::classifier}),
        spelling("classify", "This is 'test' with the names of cfg/imagenet1k.data if they fit.",
                 {.lines = Lines::classifier, .data = "cfg/imagenet1k.data"}),
    };
}

}  // namespace dusknet::cli
