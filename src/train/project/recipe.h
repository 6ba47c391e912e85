#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "dataset/import/collection.h"
#include "formats/cfg/section.h"
#include "train/project/base_network.h"

namespace dusknet {

/// The training settings that `new` and `sweep` write into a cfg.
struct Recipe {
    std::vector<Setting> net;
    std::vector<Setting> head;
    std::string_view removed_keys;  // from [net], separated by spaces
    int64_t steps = 0;
    std::optional<std::string> mirrored_class;  // a class that a mirror may change, and the reason for flip=0
    bool fits_anchors = true;
    int frozen_stride = 0;  // the first layers are frozen for as long as their stride is at most this
};

/// For any network, and so for comparing them.
Recipe recipe_for(const Collection& collection);

/// For the best detector that a short run can make of `base`.
Recipe recipe_for(const Collection& collection, const BaseNetwork& base);

/// The size that was asked for. Else, if the base's own need not be kept, the smallest at which most boxes can be made
/// out. Else nothing.
std::optional<Size> size_for(const Collection& collection, const BaseNetwork& base);

}  // namespace dusknet
