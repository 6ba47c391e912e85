#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "formats/cfg/cfg.h"

namespace dusknet {

/// The detector that a new one is made from.
struct BaseNetwork {
    std::vector<std::string> lines;
    Cfg cfg;
    std::optional<std::filesystem::path> weights;
    bool is_built_in = false;
    std::optional<Size> size;             // the one that was asked for, rounded to the strides
    std::optional<Diagnostic> size_note;  // if that changed it
};

/// `from` is a cfg file or the name of a model. Without it, Yolo-Fastest if that has been pulled, else Squeezed Edge
/// YOLO. Throws unless it is a detector that runs at `size`, once rounded, or else at its own. A side of 0 is its own.
BaseNetwork find_base_network(const std::optional<std::string>& from, std::optional<Size> size);

}  // namespace dusknet
