#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "dataset/import/collection.h"
#include "formats/cfg/section.h"

namespace dusknet {

/// The training settings that `new` and `sweep` write into a cfg.
struct Recipe {
    std::vector<Setting> net;
    std::vector<Setting> head;
    std::string_view removed_keys;  // from [net], separated by spaces
    int64_t steps = 0;
    std::optional<std::string> mirrored_class;  // a class that a mirror may change, and the reason for flip=0
};

Recipe recipe_for(const Collection& collection);

/// The smallest input at which most boxes can be made out, for a network whose own size need not be kept.
Size size_for(const Collection& collection);

}  // namespace dusknet
