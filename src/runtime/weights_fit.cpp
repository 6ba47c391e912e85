#include "runtime/weights_fit.h"

#include <numeric>

#include "heads/heads.h"
#include "layers/limits.h"

namespace dusknet {

std::vector<ParameterSpec> parameters_for_classes(const Graph& graph, int classes) {
    std::vector<ParameterSpec> specs = graph.parameters;
    for (const Head& head : graph.heads) resize_for_classes(graph, head, classes, specs);
    return specs;
}

std::optional<int> classes_that_fit(const Graph& graph, const WeightsFile& file) {
    if (graph.heads.empty()) return {};
    const auto bytes_for = [&](int classes) {
        int64_t floats = 0;
        for (const ParameterSpec& spec : parameters_for_classes(graph, classes)) floats += spec.count();
        return file.bytes_with(floats);
    };
    // The length grows with the classes, but not always in proportion.
    auto [fewest, most] = limits::channels;
    if (bytes_for(fewest) == bytes_for(most)) return {};
    while (fewest < most) {
        const int middle = std::midpoint(fewest, most);
        if (bytes_for(middle) < file.bytes()) {
            fewest = middle + 1;
        } else {
            most = middle;
        }
    }
    return bytes_for(fewest) == file.bytes() ? std::optional(fewest) : std::nullopt;
}

std::optional<int> first_missing_layer(const Graph& graph, const WeightsFile& file) {
    int64_t floats = 0;
    int layer = 0;
    for (const ParameterSpec& spec : graph.parameters) {
        if (floats > 0 && spec.layer != layer && file.bytes_with(floats) == file.bytes()) return spec.layer;
        layer = spec.layer;
        floats += spec.count();
    }
    return {};
}

}  // namespace dusknet
