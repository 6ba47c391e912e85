#include "graph/layout.h"

#include <utility>

namespace dusknet {

Graph to_nhwc(Graph graph) {
    const auto converted = static_cast<ValueId>(graph.values.size());
    graph.values.push_back(graph.values[Graph::input]);
    for (TensorType& type : graph.values) type.layout = Layout::nhwc;
    graph.values[Graph::input].layout = Layout::nchw;

    bool needs_conversion = false;
    for (Node& node : graph.nodes) {
        for (ValueId& input : node.inputs) {
            if (input != Graph::input || std::holds_alternative<Affine>(node.op)) continue;
            input = converted;
            needs_conversion = true;
        }
    }
    if (needs_conversion) graph.nodes.insert(graph.nodes.begin(), {Affine{}, {Graph::input}, converted, {}});
    return graph;
}

}  // namespace dusknet
