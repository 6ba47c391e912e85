#include "import/onnx/array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace dusknet::importer {
namespace {

void require_count(const Integers& shape, int64_t count) {
    if (checked_count(shape) == count) return;
    throw Error(fmt::format("cannot give {} values the shape {}", count, shape_text(shape)));
}

template <class Value>
std::shared_ptr<const void> shared_values(const Integers& shape, std::vector<Value> values) {
    require_count(shape, std::ssize(values));
    const auto owner = std::make_shared<const std::vector<Value>>(std::move(values));
    return {owner, owner->data()};
}

int64_t truncated(float value) {
    if (std::abs(value) < 0x1p63F) return static_cast<int64_t>(value);
    return value > 0 ? INT64_MAX : INT64_MIN;
}

}  // namespace

int64_t product(std::span<const int64_t> factors) {
    int64_t result = 1;
    for (const int64_t factor : factors) {
        const int64_t nearest = (result < 0) == (factor < 0) ? INT64_MAX : INT64_MIN;
        if (__builtin_mul_overflow(result, factor, &result)) result = nearest;
    }
    return result;
}

int64_t checked_count(std::span<const int64_t> shape) {
    if (shape.size() > max_rank)
        throw Error(fmt::format("needs {} axes, over the limit of {}", shape.size(), max_rank));
    int64_t bound = 1;  // of an empty array too, whose other axes are still looped over
    for (const int64_t extent : shape) {
        if (extent < 0) throw Error("has a negative extent in the shape " + shape_text(shape));
        if (extent > max_array_values / bound) {
            throw Error(
                fmt::format("needs an array of {}, over the limit of {} values", shape_text(shape), max_array_values));
        }
        bound *= std::max<int64_t>(extent, 1);
    }
    return product(shape);
}

std::string shape_text(std::span<const int64_t> shape) {
    return shape.empty() ? "a scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

Array::Array(Integers shape, std::vector<float> values)
    : shape_(std::move(shape)), values_(shared_values(shape_, std::move(values))) {}

Array::Array(Integers shape, Integers values)
    : shape_(std::move(shape)), is_integer_(true), values_(shared_values(shape_, std::move(values))) {}

Array::Array(Integers shape, const float* values, std::shared_ptr<const void> owner)
    : shape_(std::move(shape)), values_(std::move(owner), values) {
    checked_count(shape_);
}

std::span<const float> Array::floats() const {
    if (is_integer_) throw Error("has integers where floats are needed");
    return {static_cast<const float*>(values_.get()), static_cast<size_t>(count())};
}

std::span<const int64_t> Array::integers() const {
    if (!is_integer_) throw Error("has floats where integers are needed");
    return {static_cast<const int64_t*>(values_.get()), static_cast<size_t>(count())};
}

Array Array::as_floats() const {
    if (!is_integer_) return *this;
    const std::span<const int64_t> values = integers();
    return {shape_, std::vector<float>(values.begin(), values.end())};
}

Array Array::as_integers() const {
    if (is_integer_) return *this;
    const std::span<const float> values = floats();
    Integers result(values.size());
    std::transform(values.begin(), values.end(), result.begin(), truncated);
    return {shape_, std::move(result)};
}

Array Array::reshaped(Integers shape) const {
    require_count(shape, count());
    Array result = *this;
    result.shape_ = std::move(shape);
    return result;
}

}  // namespace dusknet::importer
