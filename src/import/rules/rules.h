#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "import/layer_maker.h"
#include "import/translation.h"

namespace dusknet::importer {

/// All that a rule needs to turn one node into layers. What it throws continues a sentence that starts with the node.
class NodeContext : public LayerMaker {
public:
    NodeContext(Translation& whole, const OnnxNode& onnx_node)
        : LayerMaker(whole.draft(), onnx_node.name, whole.batch()), translation(whole), node(onnx_node) {}

    bool has(size_t input) const { return input < node.inputs.size() && !node.inputs[input].empty(); }

    /// Null if the input is something else, or is left out.
    template <class Kind>
    const Kind* get_if(size_t input) const {
        return has(input) ? std::get_if<Kind>(&translation.value(node.inputs[input])) : nullptr;
    }

    // Each throws if the input is something else.
    const Array& constant(size_t input) const;
    const FeatureView& view(size_t input = 0) const;
    LayerId image(size_t input = 0) { return image_of(view(input)); }

    /// One value, or `fallback` if the input is left out.
    float scalar(size_t input, float fallback) const;

    /// The input as a node that works on each element may take it: it has all the pixels of its layers. Past the last
    /// layer only an image will do, so that a head's decoding stays in the tail, where it is recognised.
    FeatureView elements(size_t input = 0);

    /// The node's arguments for the evaluator, without its first input if that is no constant.
    std::vector<std::optional<Array>> constants() const;
    bool has_only_constants() const;

    const Translation& translation;
    const OnnxNode& node;
};

using Results = std::vector<Value>;
using Rule = Results (*)(NodeContext& context);

/// Null if no layer or view stands for that operator.
Rule find_rule(std::string_view op);

/// What the node gives, if it is the last of several that make one activation or layer norm. The nodes before it need
/// have no layers.
std::optional<FeatureView> complete_pattern(NodeContext& context);

namespace rules {

Results activation(NodeContext& context);
Results arithmetic(NodeContext& context);
Results batch_norm(NodeContext& context);
Results cast(NodeContext& context);
Results clip(NodeContext& context);
Results concat(NodeContext& context);
Results convolution(NodeContext& context);
Results depth_to_space(NodeContext& context);
Results expand(NodeContext& context);
Results gather(NodeContext& context);
Results gemm(NodeContext& context);
Results global_pool(NodeContext& context);
Results hard_sigmoid(NodeContext& context);
Results identity(NodeContext& context);
Results layer_norm(NodeContext& context);
Results leaky_relu(NodeContext& context);
Results matmul(NodeContext& context);
Results negate(NodeContext& context);
Results pad(NodeContext& context);
Results pool(NodeContext& context);
Results prelu(NodeContext& context);
Results reduce(NodeContext& context);
Results reshape(NodeContext& context);
Results resize(NodeContext& context);
Results shape(NodeContext& context);
Results slice(NodeContext& context);
Results softmax(NodeContext& context);
Results space_to_depth(NodeContext& context);
Results split(NodeContext& context);
Results transpose(NodeContext& context);
Results transposed_convolution(NodeContext& context);

// What several rules share.

/// A constant that is broadcast against `view`, as a value for each of its channels or one for all.
std::vector<float> by_channel(const FeatureView& view, const Array& constant);

/// `view`, with each pixel's channels normalised. They must all lie on `axis`.
FeatureView normalised(NodeContext& context, const FeatureView& view, int64_t axis, float epsilon);

/// `view` times a matrix of [outputs][inputs], along its last axis.
FeatureView projected(NodeContext& context, const FeatureView& view, const Array& weights);

/// A layer of that size, for a section that is to follow it when the network is resized.
std::optional<LayerId> layer_of_size(const Draft& draft, Size size);

}  // namespace rules
}  // namespace dusknet::importer
