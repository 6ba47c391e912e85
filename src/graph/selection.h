#pragma once

#include <optional>

namespace dusknet {

/// How a model's candidate boxes become its objects, as `[net]` says.
struct Selection {
    std::optional<float> max_overlap;  // of NMS, unless the caller gives one; 1 if the model needs no NMS
    bool best_class_only = false;
    std::optional<int> max_objects;
};

}  // namespace dusknet
