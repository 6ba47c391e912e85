#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/arithmetic.h"
#include "core/error.h"
#include "import/evaluator/movement.h"
#include "import/evaluator/parallel.h"

// What the evaluator's operators share.

namespace dusknet::importer {

/// A node with its arguments.
struct Call {
    const OnnxNode& node;
    Arguments arguments;

    bool has(size_t index) const { return index < arguments.size() && arguments[index]; }

    /// Throws if it is left out.
    const Array& operator[](size_t index) const;

    /// An input that holds one value.
    int64_t integer(size_t index) const;
    float real(size_t index) const;

    /// A setting that is an attribute in older opsets and an input in newer ones. Empty if it is neither.
    Integers setting(std::string_view key, size_t index) const;

    /// The attribute `axis`, within the first input.
    int axis(int64_t fallback) const { return axis_within(node.integer("axis", fallback), (*this)[0].rank()); }
};

struct Operator {
    std::string_view name;
    Array (*one)(const Call&) = nullptr;
    std::vector<Array> (*several)(const Call&) = nullptr;  // in its place, for more outputs than one
};

// One table for each source.
std::span<const Operator> elementwise_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> product_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> selection_operators();

/// One operator as a step of another, in the newest opset.
Array step(const char* op, std::initializer_list<std::optional<Array>> arguments);

Array real_scalar(float value);
Array integer_list(Integers values);

/// Throws `problem` unless `holds`.
void require(bool holds, const char* problem);

/// Throws if a node would take more than some seconds.
void require_affordable(int64_t steps);

/// Calls `action` with the array's floats or integers.
auto with_values(const Array& array, const auto& action) {
    return array.is_integer() ? action(array.integers()) : action(array.floats());
}

template <class Value>
const Value* values_of(const Array& array) {
    if constexpr (std::is_integral_v<Value>) {
        return array.integers().data();
    } else {
        return array.floats().data();
    }
}

/// A new array, each of whose values `write` must set. Floats start on a cache line, and are not zeroed first.
template <class Value>
Array written(const Integers& shape, const auto& write) {
    if constexpr (std::is_integral_v<Value>) {
        Integers values(checked_count(shape));
        write(values.data());
        return {shape, std::move(values)};
    } else {
        std::shared_ptr<float[]> owner(new float[checked_count(shape) + cache_line_floats]);
        float* values = owner.get() + -reinterpret_cast<uintptr_t>(owner.get()) / sizeof(float) % cache_line_floats;
        write(values);
        return {shape, values, std::move(owner)};
    }
}

/// The C library's copy is the quicker only once it has paid for its call.
template <class Value>
void copy_run(const Value* from, int64_t stride, int64_t length, Value* to) {
    if (stride == 1 && length > 4) {
        std::copy_n(from, length, to);
    } else {
        for (int64_t i = 0; i < length; ++i) to[i] = from[i * stride];
    }
}

/// A shape as three axes: all before one axis, that axis, and all after it.
struct AroundAxis {
    AroundAxis(const Integers& shape, int axis);

    int64_t outer;
    int64_t extent;
    int64_t inner;
};

Integers strides_of(const Integers& shape);
Integers broadcast_shape(const Integers& a, const Integers& b);

/// Those that read an array of `shape` as one of `whole`, to which it must broadcast.
Integers broadcast_strides(const Integers& shape, const Integers& whole);

/// The array of `shape` whose values lie at `offset` and multiples of `strides`.
Array strided(const Array& array, const Integers& shape, const Integers& strides, int64_t offset = 0);
Array expanded(const Array& array, const Integers& shape);

/// With `amounts` as `pad_amounts` gives them.
Array padded(const Array& array, const Integers& amounts, std::string_view mode, const Array& filler);

/// `picks` has the rank of `array`, and the position along `axis` of each value that is wanted.
Array gathered_elements(const Array& array, int axis, const Array& picks);

/// Visits the positions of a shape in row-major order, in runs that are as long as the strides of up to three arrays
/// allow.
class Walk {
public:
    Walk(const Integers& shape, std::initializer_list<Integers> strides);

    /// Moves to the next run, or to the first one.
    bool next() {
        if (left_ == 0) return false;
        if (std::exchange(has_begun_, true)) advance();
        length = std::min(run_length_ - skipped_, left_);
        left_ -= length;
        return true;
    }

    /// In place of `next`: calls `action` with a walk at each run, or piece of one, perhaps on several threads.
    void for_each_run(const auto& action, int64_t values_each = 1) const {
        for_each_part(left_, values_each, [&](int64_t begin, int64_t end) {
            for (Walk walk = between(begin, end); walk.next();) action(walk);
        });
    }

    int64_t length = 1;
    int64_t position = 0;           // of the run's start, in the shape
    std::array<int64_t, 3> at{};    // where the run starts in each array
    std::array<int64_t, 3> step{};  // between its values

private:
    struct Axis {
        int64_t extent = 1;
        std::array<int64_t, 3> stride{};
        int64_t position = 0;
    };

    Walk between(int64_t begin, int64_t end) const;

    void move(const std::array<int64_t, 3>& stride, int64_t times) {
        for (size_t k = 0; k < at.size(); ++k) at[k] += times * stride[k];
    }

    void advance() {
        position += length;
        if (skipped_ > 0) move(step, -std::exchange(skipped_, 0));
        for (Axis& axis : axes_) {
            if (++axis.position < axis.extent) return move(axis.stride, 1);
            move(axis.stride, 1 - std::exchange(axis.position, 0));
        }
    }

    std::vector<Axis> axes_;  // outside the run, the innermost first
    int64_t run_length_ = 1;
    int64_t skipped_ = 0;  // positions of this run that belong to another part
    int64_t left_ = 0;
    bool has_begun_ = false;
};

}  // namespace dusknet::importer
