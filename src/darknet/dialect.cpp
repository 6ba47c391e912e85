#include "darknet/dialect.h"

#include <fmt/core.h>

#include <utility>

namespace dusknet::darknet {
namespace {

constexpr std::string_view voc_names[] = {
    "aeroplane",   "bicycle", "bird",  "boat",      "bottle", "bus",         "car",   "cat",  "chair", "cow",
    "diningtable", "dog",     "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"};

constexpr Dialect dialects[] = {
    {.command = "detector test",
     .details = "This is 'test' with Darknet's line for each head.",
     .lines = Dialect::Lines::detector},
    {.command = "detect",
     .details = "This is 'detector test' with -thresh 0.24, and the names of cfg/coco.data if they fit.",
     .threshold = 0.24F,
     .lines = Dialect::Lines::detector,
     .data = "cfg/coco.data"},
    {.command = "yolo test",
     .details = "This is 'test' with -thresh 0.2, -nms 0.4, VOC's class names and YOLOv1's output lines.",
     .threshold = 0.2F,
     .max_overlap = 0.4F,
     .lines = Dialect::Lines::yolo,
     .names = voc_names},
    {.command = "classifier predict",
     .details = "This is 'test' with -t 1, unless DATA sets top.",
     .top = 1,
     .lines = Dialect::Lines::classifier},
    {.command = "classify",
     .details = "This is 'test' with the names of cfg/imagenet1k.data if they fit.",
     .lines = Dialect::Lines::classifier,
     .data = "cfg/imagenet1k.data"},
};

/// The heads that Darknet lists, with the numbers of their types there.
constexpr std::pair<std::string_view, int> listed_heads[] = {{"region", 27}, {"yolo", 28}, {"Gaussian_yolo", 29}};

constexpr std::string_view for_others = "it has no effect on this command";
constexpr std::string_view for_training = "it belongs to train";
constexpr std::string_view for_video = "it belongs to demo";
constexpr std::string_view for_serving = "no command serves or posts its results";

constexpr IgnoredFlag flags[] = {
    {"dont_show", "", ""},
    {"nogpu", "", ""},
    {"thresh", "X", for_others},
    {"ext_output", "", for_others},
    {"out", "FILE", for_others},
    {"letter_box", "", for_others},
    {"save_labels", "", for_others},
    {"points", "N", for_others},
    {"iou_thresh", "X", for_others},
    {"num_of_clusters", "N", for_others},
    {"width", "N", for_others},
    {"height", "N", for_others},
    {"t", "N", for_others},
    {"hier", "X", "it applies to class trees, which are not supported"},
    {"show", "", "only demo opens a window"},
    {"benchmark_layers", "", "'detector profile' times each layer"},
    {"i", "N", for_others},
    {"gpus", "LIST", "-backend cuda runs on one GPU, which -i picks"},
    {"map", "", for_training},
    {"mAP_epochs", "N", for_training},
    {"clear", "", for_training},
    {"show_imgs", "", "'detector check' shows the training images"},
    {"chart", "FILE", "train keeps its chart beside the checkpoints"},
    {"benchmark", "", "'detector profile' times a network alone"},
    {"c", "N", for_video},
    {"s", "N", "demo skips frames only to keep up with a live source"},
    {"avgframes", "N", "each frame is detected on its own"},
    {"out_filename", "FILE", for_video},
    {"prefix", "NAME", for_video},
    {"json_file_output", "FILE", for_video},
    {"dontdraw_bbox", "", for_video},
    {"time_limit_sec", "N", for_video},
    {"mjpeg_port", "N", for_serving},
    {"json_port", "N", for_serving},
    {"http_post_host", "HOST", for_serving},
};

constexpr std::string_view instead_of_video = "use 'detector demo [DATA] CFG WEIGHTS VIDEO'";

constexpr AbsentCommand commands[] = {
    {"yolo train", "use 'detector train DATA CFG [WEIGHTS]'"},
    {"classifier train", "'detector train' trains detectors only; a classifier from Darknet runs here unchanged"},
    {"yolo demo", instead_of_video},
    {"yolo demo_cam", instead_of_video},
    {"yolo demo_vid", instead_of_video},
    {"classifier demo", instead_of_video},
    {"yolo valid", "use 'detector valid DATA CFG WEIGHTS'"},
    {"yolo recall", "use 'detector recall DATA CFG WEIGHTS'"},
    {"classifier valid", "'detector test' with -out gives the best classes of each image"},
};

}  // namespace

std::span<const Dialect> test_dialects() { return dialects; }

std::string preamble(const Dialect& dialect, const ModelSummary& model) {
    if (dialect.lines == Dialect::Lines::classifier) return fmt::format("{} {}\n", model.width, model.height);
    if (dialect.lines != Dialect::Lines::detector) return "";
    std::string text;
    for (size_t layer = 0; layer < model.layers.size(); ++layer) {
        for (const auto& [name, type] : listed_heads) {
            if (model.layers[layer] == name) text += fmt::format(" Detection layer: {} - type = {} \n", layer, type);
        }
    }
    return text;
}

std::span<const IgnoredFlag> ignored_flags() { return flags; }

std::span<const AbsentCommand> absent_commands() { return commands; }

}  // namespace dusknet::darknet
