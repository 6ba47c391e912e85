#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/parameter_store.h"

namespace dusknet {

/// From the classes of some weights to those of a network. Either list of names may be empty.
struct ClassChange {
    int old_classes = 0;
    std::vector<std::string> old_names;
    std::span<const std::string> new_names;
};

/// For the arrays whose size the classes decide: copies the filters that predict boxes, objectness and the classes that
/// `old` knows by name. The others stay as they are in `store`. Says what it did, in a sentence that continues the name
/// of the weights.
std::string carry_over_classes(const Parameters& old, const Graph& graph, const ClassChange& change,
                               ParameterStore& store);

}  // namespace dusknet
