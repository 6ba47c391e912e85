#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "formats/cfg/cfg.h"
#include "runtime/model.h"

namespace dusknet {

/// The detector that a new one is made from.
struct BaseNetwork {
    std::vector<std::string> lines;
    Cfg cfg;
    std::optional<std::filesystem::path> weights;
    std::vector<std::string> names;  // of the classes that the weights know, if that is known
    bool is_built_in = false;
    bool is_project = false;   // one that has weights
    bool is_imported = false;  // from another trainer, even if by way of a project

    /// If it is imported: the model as it came, whose weights `cfg` may no longer fit.
    std::optional<Model> model;
    bool restores_batch_norm = false;

    std::vector<std::string> notes;
    std::optional<Size> size;  // the one that was asked for, rounded to the strides
};

/// `from` is a cfg, an ONNX file, a project or the name of a model. Without it, the most accurate model that has been
/// pulled, else Squeezed Edge YOLO. Throws unless it is a detector that can train at `size`, once rounded, or else at
/// its own. A side of 0 is its own.
BaseNetwork find_base_network(const std::optional<std::string>& from, std::optional<Size> size);

}  // namespace dusknet
