#include "import/evaluator/call.h"

#include <fmt/core.h>

#include <algorithm>

namespace dusknet::importer {

const Array& Call::operator[](size_t index) const {
    if (!has(index)) throw Error(fmt::format("lacks its input {}", index));
    return *arguments[index];
}

int64_t Call::integer(size_t index) const { return (*this)[index].reshaped({}).integers()[0]; }

float Call::real(size_t index) const { return (*this)[index].reshaped({}).as_floats().floats()[0]; }

Integers Call::setting(std::string_view key, size_t index) const {
    if (!has(index)) {
        require(index >= node.inputs.size() || node.inputs[index].empty(),
                "needs a constant where it has a computed value");
        return node.integers(key);
    }
    const std::span<const int64_t> values = (*this)[index].integers();
    return {values.begin(), values.end()};
}

Array step(const char* op, std::initializer_list<std::optional<Array>> arguments) {
    return evaluate({.op = op, .opset = INT32_MAX, .outputs = {""}}, arguments).front();
}

Array real_scalar(float value) { return {{}, std::vector{value}}; }

Array integer_list(Integers values) {
    const int64_t count = std::ssize(values);
    return {{count}, std::move(values)};
}

void require(bool holds, const char* problem) {
    if (!holds) throw Error(problem);
}

void require_affordable(int64_t steps) {
    constexpr int64_t limit = int64_t{1} << 31;
    if (steps > limit) throw Error(fmt::format("passes the limit of {} steps for a node outside the layers", limit));
}

AroundAxis::AroundAxis(const Integers& shape, int axis)
    : outer(product(std::span(shape).first(axis))),
      extent(shape[axis]),
      inner(product(std::span(shape).subspan(axis + 1))) {}

Integers strides_of(const Integers& shape) {
    Integers strides(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = product(std::span(shape).subspan(axis + 1));
    return strides;
}

Integers broadcast_shape(const Integers& a, const Integers& b) {
    if (a.size() < b.size()) return broadcast_shape(b, a);
    Integers whole = a;
    for (size_t axis = 0; axis < b.size(); ++axis) {
        int64_t& extent = whole[a.size() - b.size() + axis];
        if (extent == 1) extent = b[axis];
        if (b[axis] != 1 && b[axis] != extent)
            throw Error(fmt::format("cannot broadcast {} with {}", shape_text(a), shape_text(b)));
    }
    checked_count(whole);
    return whole;
}

Integers broadcast_strides(const Integers& shape, const Integers& whole) {
    Integers strides = strides_of(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) strides[axis] = 0;
    }
    strides.insert(strides.begin(), whole.size() - shape.size(), 0);
    return strides;
}

Walk::Walk(const Integers& shape, std::initializer_list<Integers> strides) : left_(product(shape)) {
    if (left_ == 0) return;
    for (size_t i = shape.size(); i-- > 0;) {
        if (shape[i] == 1) continue;
        Axis axis{shape[i]};
        std::transform(strides.begin(), strides.end(), axis.stride.begin(),
                       [&](const Integers& own) { return own[i]; });
        bool continues = !axes_.empty();
        for (size_t k = 0; continues && k < strides.size(); ++k)
            continues = axis.stride[k] == axes_.back().stride[k] * axes_.back().extent;
        if (continues) {
            axes_.back().extent *= axis.extent;
        } else {
            axes_.push_back(axis);
        }
    }
    if (!axes_.empty()) {
        length = run_length_ = axes_.front().extent;
        step = axes_.front().stride;
        axes_.erase(axes_.begin());
    }
}

Walk Walk::between(int64_t begin, int64_t end) const {
    Walk part = *this;
    part.position = begin;
    part.left_ = end - begin;
    part.skipped_ = begin % run_length_;
    part.move(step, part.skipped_);
    int64_t runs = begin / run_length_;
    for (Axis& axis : part.axes_) {
        axis.position = runs % axis.extent;
        part.move(axis.stride, axis.position);
        runs /= axis.extent;
    }
    return part;
}

}  // namespace dusknet::importer
