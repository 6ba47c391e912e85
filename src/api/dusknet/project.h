#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"
#include "model.h"

// What comes before training: making a project of a labelled folder, checking it, and finding its anchors.

namespace dusknet {
inline namespace api {

/// A class to keep, by its name or else its number, and what to call it. Classes given one name become one.
struct ClassChoice {
    std::string source;
    std::string name = {};  // empty to keep its own
};

struct NewOptions {
    std::filesystem::path folder;  // the labelled images, as a labelling tool exported them
    std::filesystem::path out;     // the folder to make

    /// An ONNX file, a cfg, a project or a model's name. By default the most accurate model that has been pulled, else
    /// Squeezed Edge YOLO.
    std::optional<std::string> base = {};
    std::vector<ClassChoice> classes = {};  // all, if there are none
    int width = 0;                          // of the network's input; 0 to have it chosen
    int height = 0;                         // likewise
    std::uint64_t seed = 0;                 // decides the split, if the folder has none
    int threads = 0;                        // 0 for every core

    std::filesystem::path backgrounds = {};  // a folder of photos that show none of the classes

    /// Cuts the training photos into tiles, and has the model detect in tiles. A base that has tiles passes them on.
    bool tile = false;
    std::optional<int> tile_size = {};  // in pixels; it implies `tile`, and 0 switches off those of the base
};

/// How many boxes of a class each side of the split has.
struct ClassCount {
    std::string name;
    std::int64_t train = 0;
    std::int64_t valid = 0;
};

struct NewResult {
    std::filesystem::path data;
    std::filesystem::path cfg;
    std::filesystem::path weights;  // those of the base, to train from; empty if it has none

    std::string labels;  // what was read, in a few words
    std::string split;   // how it came about
    std::string base;    // the name of the network that it started from
    int width = 0;
    int height = 0;
    std::int64_t steps = 0;
    std::optional<std::string> mirrored_class;  // one that a mirror may change, and so the reason for flip=0

    std::int64_t train_images = 0;
    std::int64_t valid_images = 0;
    std::vector<ClassCount> classes;

    std::int64_t backgrounds = 0;  // of the images on both sides
    int tile_size = 0;             // 0 without tiles
    std::int64_t tiles = 0;        // that were cut from the training images
};

/// Makes a detector that is ready to train from YOLO, PASCAL VOC, COCO or LabelMe labels, and never changes `folder`.
/// If several label files cannot be read, each is a `fault`, and an Error follows the last.
DUSKNET_API NewResult new_project(const NewOptions& options, Listener& listener = no_listener());

struct CheckOptions {
    ModelSource model;  // a cfg needs no weights
    std::filesystem::path data = {};
    Options options = {};                                     // the size, letterbox, threads and names
    std::optional<std::filesystem::path> contact_sheet = {};  // a JPEG to write, of training images with their labels
};

struct CheckedNetwork {
    bool is_detector = false;
    int layers = 0;
    int classes = 0;  // 0 if its head is not known
};

/// The train or the valid list of a data file.
struct CheckedList {
    static constexpr int least_box_side = 4;  // in pixels of the input

    std::string name;
    std::size_t images = 0;
    std::vector<std::int64_t> labels_per_class;
    std::int64_t small_boxes = 0;  // with a side under `least_box_side`, if the input's size is known
    std::int64_t missing_label_files = 0;
    std::int64_t empty_label_files = 0;
    std::int64_t turned_images = 0;  // by their EXIF data
};

/// What a fault has kept from being known is empty or 0.
struct CheckResult {
    std::vector<Diagnostic> errors;
    std::vector<Diagnostic> warnings;

    std::optional<CheckedNetwork> network;
    int width = 0;  // of the input
    int height = 0;
    std::vector<std::string> class_names;
    std::string augmentation;  // what training would switch on, in the cfg's words
    std::string multi_scale;   // "320x320 to 608x608", if training would vary the size
    std::vector<CheckedList> lists;
    std::filesystem::path contact_sheet;  // if it was written
};

/// Reads the cfg, the weights, the names, and every image and label of the lists. What is wrong with them is returned,
/// not thrown, and nor does it go to the listener.
DUSKNET_API CheckResult check(const CheckOptions& options, Listener& listener = no_listener());

struct AnchorOptions {
    std::filesystem::path data;
    int width = 0;  // of the network's input in pixels; for [region], in cells
    int height = 0;
    int count = 5;
    std::optional<std::filesystem::path> out = {};  // a folder to get anchors.txt and counters_per_class.txt
};

struct AnchorResult {
    std::vector<float> anchors;  // a width and a height for each, the smallest first
    double average_iou = 0;      // of each label with its nearest anchor
    std::size_t labels = 0;
    std::vector<std::int64_t> labels_per_class;

    std::string anchors_text;   // what anchors.txt holds: the value of a cfg's `anchors`
    std::string counters_text;  // what counters_per_class.txt holds: a line for a cfg
};

/// Clusters the labels of the train list. The same labels always give the same anchors.
DUSKNET_API AnchorResult calc_anchors(const AnchorOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
