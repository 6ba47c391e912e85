#pragma once

#include <span>
#include <vector>

#include "import/evaluator/evaluator.h"

// The operators that only move values. The functions that take a node read its settings, in any opset, for a first
// input of `shape`, and never look at that input's values. They throw as `evaluate` does.

namespace dusknet::importer {

/// The positions `first + i * step` along one axis, for each i below `count`.
struct Stretch {
    int64_t first = 0;
    int64_t step = 1;
    int64_t count = 0;

    bool operator==(const Stretch&) const = default;
};

/// Counts a negative axis from the end.
int axis_within(int64_t axis, int rank);

/// For Reshape, Flatten, Squeeze and Unsqueeze.
Integers shape_after_reshape(const OnnxNode& node, const Integers& shape, Arguments arguments);

/// For Transpose: axis i of the result is axis `order[i]` of the input.
Integers transpose_order(const OnnxNode& node, const Integers& shape);

/// For Slice: one for each axis.
std::vector<Stretch> slice_stretches(const OnnxNode& node, const Integers& shape, Arguments arguments);

/// For Split: those of each output.
std::vector<std::vector<Stretch>> split_stretches(const OnnxNode& node, const Integers& shape, Arguments arguments);

/// For Pad: the amounts before each axis, then those after each.
Integers pad_amounts(const OnnxNode& node, const Integers& shape, Arguments arguments);

/// For the Reduce operators: the axes, ascending.
Integers reduced_axes(const OnnxNode& node, const Integers& shape, Arguments arguments);

/// For Shape: the part of `shape` that it gives.
Array shape_array(const OnnxNode& node, const Integers& shape);

Array transposed(const Array& array, const Integers& order);
Array sliced(const Array& array, std::span<const Stretch> stretches);
Array gathered(const Array& array, int axis, const Array& indices);
Array concatenated(std::span<const Array> parts, int axis);

}  // namespace dusknet::importer
