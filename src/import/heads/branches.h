#pragma once

#include <functional>
#include <string>
#include <vector>

#include "import/translation.h"

namespace dusknet::importer {

/// Channels of one layer, on their way out of the layers: into a node of the tail, or into an output of the file.
struct Branch {
    LayerId layer = 0;
    Integers channels;
    bool is_logistic = false;  // the file takes the logistic of these channels
    const FeatureView* view = nullptr;
    const OnnxNode* node = nullptr;  // null for an output

    bool enters(std::string_view op) const { return node != nullptr && node->op == op; }
};

/// The branches of one size of grid.
struct Level {
    Size grid;
    std::vector<Branch> branches;

    /// The layers of the branches that are logistic, or of those that are not, in order and each once.
    std::vector<LayerId> layers(bool logistic) const;

    /// Null if there is none.
    const Branch* find(const std::function<bool(const Branch&)>& is_wanted) const;
};

/// Finest first.
std::vector<Level> find_levels(const Translation& translation);

/// The first node of `op` that depends on `start`, or is `start`, and for which `is_wanted` holds. Null if none.
const OnnxNode* find_after(const Translation& translation, const OnnxNode* start, std::string_view op,
                           const std::function<bool(const OnnxNode&)>& is_wanted = {});

/// The first input of the node that is a constant of floats. Null if there is none, or no node.
const Array* constant_operand(const Translation& translation, const OnnxNode* node);

}  // namespace dusknet::importer
