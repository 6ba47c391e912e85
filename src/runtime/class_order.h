#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/error.h"
#include "graph/graph.h"

namespace dusknet {

/// A network's parameters, with the filters that score its classes in another order. Whatever runs, exports or trains
/// them then has the classes in that order, at no cost.
class ReorderedClasses : public Parameters {
public:
    /// Class i becomes class `order[i]` of `source`. Throws, about `cfg`, if the scores do not come from filters that
    /// serve nothing else.
    ReorderedClasses(std::shared_ptr<const Parameters> source, const Graph& graph, std::span<const int> order,
                     const Location& cfg);

    void read(ParameterId id, int64_t first, std::span<float> values) const override;

private:
    struct Rows {
        std::vector<int> order;
        int64_t length = 1;
    };

    bool reorder_channels(const Graph& graph, ValueId value, const std::vector<int>& order);
    bool reorder_parts(const Graph& graph, const Node& concat, const std::vector<int>& order);

    std::shared_ptr<const Parameters> source_;
    std::map<ParameterId, Rows> moved_;
};

}  // namespace dusknet
