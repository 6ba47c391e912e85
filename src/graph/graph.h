#pragma once

#include <string>
#include <vector>

#include "core/preprocessing.h"
#include "core/tensor.h"
#include "graph/head.h"
#include "graph/layer.h"
#include "graph/ops.h"
#include "graph/parameters.h"
#include "graph/selection.h"

namespace dusknet {

struct Node {
    Op op;
    std::vector<ValueId> inputs;
    ValueId output = 0;
    std::vector<int> layers;  // the cfg layers that it works for, ascending; several after fusion
};

/// A network at one size, as ops in the order in which they run. Each value is written once.
struct Graph {
    static constexpr ValueId input = 0;

    std::vector<TensorType> values;
    std::vector<Node> nodes;
    std::vector<ParameterSpec> parameters;
    std::vector<Layer> layers;
    std::vector<Head> heads;
    std::vector<ValueId> outputs;  // readable after a pass: the heads' inputs, else the last layer, then any on request
    Preprocessing preprocessing;
    Selection selection;

    explicit Graph(Shape input_shape) : values{{.shape = input_shape}} {}

    /// Appends an op on behalf of `layer`. Throws an Error, with no location, if the op cannot take these inputs.
    ValueId add(Op op, std::vector<ValueId> inputs, int layer);

    ParameterId declare(const ParameterSpec& spec);

    Shape shape(ValueId value) const { return values[value].shape; }
    std::vector<Shape> input_shapes(const Node& node) const;
    /// What a layer puts out: one value, or one for each scale of an anchor-free head.
    std::vector<ValueId> tensors_of(int layer) const;
    /// The name of one of them in files: "7", or for a scale "22_0".
    std::string tensor_name(int layer, ValueId value) const;
    /// For each value, how often it is an input of a node or one of the outputs.
    std::vector<int> count_readers() const;
    double flops(const Node& node) const;
    double flops() const;
    int64_t parameter_count() const;
};

}  // namespace dusknet
