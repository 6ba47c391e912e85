#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.h"

namespace dusknet {

/// Where a value lies in an arena. All three count bytes.
struct Placement {
    size_t offset = 0;
    ptrdiff_t channel_stride = 0;
    ptrdiff_t pixel_stride = 0;

    bool operator==(const Placement&) const = default;
};

struct MemoryPlan {
    std::vector<Placement> placements;  // by value
    size_t arena_bytes = 0;

    /// True for a slice that is only a view of its input, and for a concat whose inputs were all written in place.
    bool has_nothing_to_do(const Graph& graph, const Node& node) const;
};

/// Lets values share memory when their lives do not overlap. The input and the outputs outlive the pass. Among
/// NHWC values, a run of channels is a view of the whole, so most slices and concats copy nothing.
MemoryPlan plan_memory(const Graph& graph);

}  // namespace dusknet
