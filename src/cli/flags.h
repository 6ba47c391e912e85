#pragma once

#include <climits>
#include <optional>
#include <vector>

#include "cli/arguments.h"
#include "cli/operands.h"
#include "runtime/detector.h"
#include "runtime/model.h"

namespace dusknet::cli {

// The flags that mean the same to several commands.
constexpr Flag size_flag{"size", "SIZE", "The network's input, as 416 or 640x384 (default: the model's)"};
constexpr Flag names_flag{"names", "FILE", "Class names, one on each line (default: the model's own)"};
constexpr Flag letter_box_flag{"letter_box", "", "Keep the image's proportions, even if the model does not ask for it"};
constexpr Flag nms_flag{"nms", "X", "The overlap above which the weaker of two boxes is dropped"};
constexpr Flag agnostic_flag{"agnostic", "", "Let boxes suppress those of other classes too"};
constexpr Flag tile_flag{"tile", "", "Also detect in overlapping tiles, to find small objects in large images"};
constexpr Flag tile_size_flag{"tile_size", "N",
                              "The tiles' side in pixels (default: the network's input); 0 for no tiles"};

constexpr Flag threads_flag{"threads", "N", "Threads to use (default: the cores that this process may use)"};

constexpr RealBounds fraction{0, 1};
constexpr Bounds seeds{0, INT_MAX};

/// `flags`, followed by those that `engine_options` reads.
std::vector<Flag> with_engine_flags(std::vector<Flag> flags);

/// `flags`, followed by those that map, valid and recall all take.
std::vector<Flag> with_evaluation_flags(std::vector<Flag> flags);

/// The value of -tile_size, which the library checks.
std::optional<int> tile_size(const Arguments& arguments);

/// The threads, backend, precision and GPU.
Options engine_options(const Arguments& arguments);

/// The same with -size, -letter_box, the tiles and the names, for the model of `operands`.
Options model_options(const ModelOperands& operands, const Arguments& arguments);

/// A capability's options with their `model`, `data` and `options` filled in. Throws if WEIGHTS is missing.
template <class CallOptions>
CallOptions call_options(const ModelOperands& operands, const Arguments& arguments) {
    return {.model = operands.trained_model(), .data = operands.data, .options = model_options(operands, arguments)};
}

inline PlanOptions plan_options(const Arguments& arguments) { return dusknet::plan_options(engine_options(arguments)); }

/// At most one of them is given.
struct TrainingLength {
    std::optional<int> steps;
    std::optional<float> minutes;
};

TrainingLength training_length(const Arguments& arguments, const Flag& steps_flag, const Flag& minutes_flag);

/// Throws if `-precision fp32` or `int16` was asked of weights that are an int8 file.
void check_precision(const Arguments& arguments, const ModelSource& model);

}  // namespace dusknet::cli
