#pragma once

#include <map>

#include "graph/graph.h"

namespace dusknet {

/// A 1x1 convolution over an upsampled tensor and another is the sum of one over each. This pass runs the first before
/// the upsampling, on a fraction of the pixels, and makes its result the residual of the second.
///
/// The object serves the weights of those halves, and passes on the rest from `source`.
class HoistedConvolutions : public Parameters {
public:
    explicit HoistedConvolutions(const Parameters& source) : source_(source) {}

    /// `graph` is fused.
    Graph hoist(Graph graph);

    /// What `op` no longer has to do, if it is an early half or a chain that ends in one.
    double spared_flops(const Op& op) const;

    /// The halves' weights are read in whole filters.
    void read(ParameterId id, int64_t first, std::span<float> values) const override;

private:
    /// Some columns of a convolution's weights, with its batch norm folded in.
    struct Half {
        Convolution whole;
        int input_channels;
        Range channels;
        double spared_flops;
    };

    /// Appends the nodes that replace `node`, whose input number `index` of `concat` comes from `upsample`.
    void split(Graph& graph, Node node, const Node& concat, int index, const Node& upsample);

    const Parameters& source_;
    std::map<ParameterId, Half> halves_;
};

}  // namespace dusknet
