#pragma once

#include <span>
#include <string>
#include <vector>

#include "import/draft.h"

namespace dusknet::importer {

struct WrittenCfg {
    std::string text;
    std::vector<Array> arrays;         // in the order of a .weights file
    std::vector<int> last_references;  // the places in the cfg of the layers that the last section names
};

/// Writes `ends`, which are heads or the outputs, and the layers that they need. `heading` becomes a comment, line by
/// line, and `net` follows the size.
WrittenCfg write_cfg(Draft draft, std::span<const LayerId> ends, std::span<const std::string> heading,
                     std::span<const KeyValue> net);

}  // namespace dusknet::importer
