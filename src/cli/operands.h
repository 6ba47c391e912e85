#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "api/dusknet/model.h"
#include "cli/arguments.h"

namespace dusknet::cli {

/// A .weights, .int8 or .backup file, or a backbone such as yolov4-tiny.conv.29.
bool is_named_as_weights(const std::filesystem::path& file);

/// The operands `[DATA] MODEL ...` as they were given: the library finds the files of a name or a project. A path is
/// empty if there was none.
struct ModelOperands {
    ModelSource model;
    std::filesystem::path data;
    std::filesystem::path names;  // from -names, or a .names file among the others
    std::vector<std::string> rest;

    /// `model`, but throws if that is a cfg without WEIGHTS.
    const ModelSource& trained_model() const;
};

/// MODEL is an ONNX file, a name or a project, with the other operands in any order around it. Or it is CFG [WEIGHTS]:
/// those and DATA then come first, and are known by their extensions or else by their places.
ModelOperands model_operands(const Arguments& arguments);

/// The same for the operands `DATA MODEL`, in either order. Throws if there are more, or if DATA is missing and MODEL
/// is no project.
ModelOperands model_operands_with_data(const Arguments& arguments);

}  // namespace dusknet::cli
