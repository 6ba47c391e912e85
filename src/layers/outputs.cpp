#include "layers/registry.h"

namespace dusknet::layers {

/// Ends a network that has no head, and may have several results.
ValueId outputs(LayerContext& layer) {
    const std::vector<ValueId> results = layer.sources("layers");
    if (!layer.later_sections().empty() || !layer.graph().heads.empty())
        layer.fail({}, "must be the last section of a network without heads", "move it, or remove it");
    for (const ValueId result : results) layer.add_output(result);
    return results.back();
}

}  // namespace dusknet::layers
