#include "import/evaluator/movement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

/// Whether each of `rank` axes is among `axes`.
std::vector<bool> marked(const Integers& axes, size_t rank) {
    std::vector<bool> marks(rank);
    for (const int64_t axis : axes) {
        const int within = axis_within(axis, static_cast<int>(rank));
        require(!marks[within], "names an axis twice");
        marks[within] = true;
    }
    return marks;
}

Integers first_axes(size_t count) {
    Integers axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

std::vector<Stretch> whole_stretches(const Integers& shape) {
    std::vector<Stretch> stretches;
    for (const int64_t extent : shape) stretches.push_back({.count = extent});
    return stretches;
}

/// Where `position` lies from `low` to `high`, after counting a negative one from `extent`.
int64_t clamped(int64_t position, int64_t extent, int64_t low, int64_t high) {
    return std::min(std::max(position < 0 ? position + extent : position, low), high);
}

Stretch stretch_between(int64_t start, int64_t end, int64_t step, int64_t extent) {
    require(step != 0, "has a step of 0");
    step = std::clamp(step, -extent - 1, extent + 1);
    const int64_t last = step > 0 ? extent : extent - 1;
    start = clamped(start, extent, 0, last);
    end = clamped(end, extent, step > 0 ? 0 : -1, last);
    const int64_t span = step > 0 ? end - start : start - end;
    const int64_t count = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
    return {count > 0 ? start : 0, count > 1 ? step : 1, count};
}

Integers requested_shape(const Call& call, const Integers& shape) {
    Integers result = call.setting("shape", 1);
    for (size_t axis = 0; axis < result.size(); ++axis) {
        if (result[axis] != 0 || call.node.integer("allowzero", 0) != 0) continue;
        require(axis < shape.size(), "copies an extent that its input does not have");
        result[axis] = shape[axis];
    }
    if (const auto open = std::find(result.begin(), result.end(), -1); open != result.end()) {
        *open = 1;
        *open = product(shape) / std::max<int64_t>(product(result), 1);
    }
    return result;
}

Integers flattened_shape(const OnnxNode& node, const Integers& shape) {
    const int64_t given = node.integer("axis", 1);
    const int64_t axis = given == std::ssize(shape) ? given : axis_within(given, static_cast<int>(shape.size()));
    return {product(std::span(shape).first(axis)), product(std::span(shape).subspan(axis))};
}

Integers squeezed_shape(const Integers& shape, const Integers& axes) {
    const std::vector<bool> marks = marked(axes, shape.size());
    Integers result;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (axes.empty() ? shape[axis] != 1 : !marks[axis]) result.push_back(shape[axis]);
    }
    return result;
}

Integers unsqueezed_shape(const Integers& shape, const Integers& axes) {
    Integers result;
    auto next = shape.begin();
    for (const bool is_new : marked(axes, shape.size() + axes.size())) result.push_back(is_new ? 1 : *next++);
    return result;
}

/// The position that padding reads at `position`, which lies outside the axis.
int64_t padding_source(int64_t position, int64_t extent, std::string_view mode) {
    require(extent > 0, "pads an empty axis");
    if (mode == "edge" || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
    if (mode == "wrap") return (position % extent + extent) % extent;
    require(mode == "reflect", "has an unknown mode");
    return extent - 1 - std::abs(std::abs(position) % (2 * extent - 2) - (extent - 1));
}

Array reshape(const Call& call) {
    return call[0].reshaped(shape_after_reshape(call.node, call[0].shape(), call.arguments));
}

Array concat(const Call& call) {
    std::vector<Array> parts;
    for (size_t i = 0; i < call.arguments.size(); ++i) parts.push_back(call[i]);
    return concatenated(parts, call.axis(0));
}

std::vector<Array> split_parts(const Call& call) {
    std::vector<Array> parts;
    for (const auto& stretches : split_stretches(call.node, call[0].shape(), call.arguments))
        parts.push_back(sliced(call[0], stretches));
    return parts;
}

Array tile(const Call& call) {
    const Integers& shape = call[0].shape();
    const Integers repeats = call.setting("repeats", 1);
    require(repeats.size() == shape.size(), "needs one repeat for each axis");
    Array result = call[0];
    for (int axis = 0; axis < result.rank(); ++axis) {
        if (repeats[axis] == 1) continue;
        const auto [outer, extent, inner] = AroundAxis(result.shape(), axis);
        const Array repeated = strided(result, {outer, repeats[axis], extent * inner}, {extent * inner, 0, 1});
        Integers grown = result.shape();
        grown[axis] *= repeats[axis];
        result = repeated.reshaped(grown);
    }
    return result;
}

Array pad(const Call& call) {
    const Array filler = call.has(2) ? call[2] : real_scalar(call.node.real("value", 0));
    return padded(call[0], pad_amounts(call.node, call[0].shape(), call.arguments), call.node.text("mode", "constant"),
                  call[0].is_integer() ? filler.as_integers() : filler);
}

Array constant_of_shape(const Call& call) {
    const auto found = call.node.attributes.find("value");
    const Array* value = found == call.node.attributes.end() ? nullptr : std::get_if<Array>(&found->second);
    return expanded(value != nullptr ? value->reshaped({}) : real_scalar(0), call.setting("shape", 0));
}

Array range(const Call& call) {
    const auto number = [&](size_t i) {
        return call[i].is_integer() ? static_cast<double>(call.integer(i)) : call.real(i);
    };
    const double count = std::ceil((number(1) - number(0)) / number(2));
    require(std::isfinite(count) && count <= max_array_values, "has too many steps");
    const Array counts = integer_list(first_axes(static_cast<size_t>(std::max(count, 0.0))));
    const Array multiples = step("Mul", {call[0].is_integer() ? counts : counts.as_floats(), call[2].reshaped({})});
    return step("Add", {multiples, call[0].reshaped({})});
}

/// DepthToSpace and SpaceToDepth.
Array rearrange_blocks(const Call& call) {
    const int64_t block = call.node.integer("blocksize", 0);
    require(call[0].rank() == 4 && block > 0 && block <= 4096, "needs four axes and a block size");
    const Integers& shape = call[0].shape();
    const int64_t batch = shape[0], height = shape[2], width = shape[3];
    if (call.node.op == "SpaceToDepth") {
        const Array blocks = call[0].reshaped({batch, shape[1], height / block, block, width / block, block});
        return transposed(blocks, {0, 3, 5, 1, 2, 4})
            .reshaped({batch, shape[1] * block * block, height / block, width / block});
    }
    const int64_t channels = shape[1] / (block * block);
    const Array moved =
        call.node.text("mode", "DCR") == "DCR"
            ? transposed(call[0].reshaped({batch, block, block, channels, height, width}), {0, 3, 4, 1, 5, 2})
            : transposed(call[0].reshaped({batch, channels, block, block, height, width}), {0, 1, 4, 2, 5, 3});
    return moved.reshaped({batch, channels, height * block, width * block});
}

/// Four rows of four floats become four columns.
inline void transpose_square(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
    using Four [[gnu::vector_size(16)]] = float;
    Four rows[4];
    for (int i = 0; i < 4; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Four));
    for (int round = 0; round < 2; ++round) {
        const Four a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
        rows[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
        rows[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
        rows[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
    }
    for (int i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, &rows[i], sizeof(Four));
}

/// A band of rows at a time, which then stays in the cache. There are at least four columns.
void transpose_matrix(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
                      int64_t to_stride) {
    constexpr int64_t band = 64;
    for (int64_t first = 0; first < rows; first += band) {
        const int64_t last = std::min(first + band, rows);
        for (int64_t j = 0; j < columns; j += 4) {
            const int64_t column = std::min(j, columns - 4);
            int64_t row = first;
            for (; row + 4 <= last; row += 4)
                transpose_square(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                                 to_stride);
            for (; row < last; ++row) {
                for (int64_t k = column; k < column + 4; ++k) to[k * to_stride + row] = from[row * from_stride + k];
            }
        }
    }
}

/// As `strided`, where the values that lie side by side belong to an axis `across` that is not the last.
Array strided_across(const float* from, const Integers& shape, const Integers& strides, int64_t across) {
    const Integers own_strides = strides_of(shape);
    Integers others = shape;
    const int64_t columns = std::exchange(others[across], 1);
    return written<float>(shape, [&](float* to) {
        const auto move = [&](const Walk& walk) {
            transpose_matrix(from + walk.at[0], walk.step[0], walk.length, columns, to + walk.at[1],
                             own_strides[across]);
        };
        Walk(others, {strides, own_strides}).for_each_run(move, columns);
    });
}

Integers joined_shape(std::span<const Array> parts, int axis) {
    Integers shape = parts.front().shape();
    shape[axis] = 0;
    for (const Array& part : parts) {
        Integers others = part.shape();
        if (others.size() == shape.size()) others[axis] = shape[axis];
        if (others != shape)
            throw Error(
                fmt::format("cannot join {} to {}", shape_text(part.shape()), shape_text(parts.front().shape())));
        shape[axis] += part.shape()[axis];
    }
    return shape;
}

}  // namespace

int axis_within(int64_t axis, int rank) {
    if (axis < -rank || axis >= rank) throw Error(fmt::format("names the axis {} of an array that has {}", axis, rank));
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Integers shape_after_reshape(const OnnxNode& node, const Integers& shape, Arguments arguments) {
    const Call call{node, arguments};
    const Integers result = node.op == "Reshape"   ? requested_shape(call, shape)
                            : node.op == "Flatten" ? flattened_shape(node, shape)
                            : node.op == "Squeeze" ? squeezed_shape(shape, call.setting("axes", 1))
                                                   : unsqueezed_shape(shape, call.setting("axes", 1));
    if (checked_count(result) != product(shape))
        throw Error(fmt::format("cannot reshape {} to {}", shape_text(shape), shape_text(result)));
    return result;
}

Integers transpose_order(const OnnxNode& node, const Integers& shape) {
    const Integers axes = first_axes(shape.size());
    const Integers order = node.integers("perm", {axes.rbegin(), axes.rend()});
    require(std::is_permutation(axes.begin(), axes.end(), order.begin(), order.end()), "does not name each axis once");
    return order;
}

std::vector<Stretch> slice_stretches(const OnnxNode& node, const Integers& shape, Arguments arguments) {
    const Call call{node, arguments};
    const Integers starts = call.setting("starts", 1);
    const Integers ends = call.setting("ends", 2);
    Integers axes = call.setting("axes", 3);
    Integers steps = call.setting("steps", 4);
    if (axes.empty()) axes = first_axes(starts.size());
    if (steps.empty()) steps.assign(starts.size(), 1);
    require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
            "needs as many ends, axes and steps as starts");
    std::vector<Stretch> stretches = whole_stretches(shape);
    for (size_t i = 0; i < starts.size(); ++i) {
        const int axis = axis_within(axes[i], static_cast<int>(shape.size()));
        stretches[axis] = stretch_between(starts[i], ends[i], steps[i], shape[axis]);
    }
    return stretches;
}

std::vector<std::vector<Stretch>> split_stretches(const OnnxNode& node, const Integers& shape, Arguments arguments) {
    const int axis = axis_within(node.integer("axis", 0), static_cast<int>(shape.size()));
    const int64_t parts = std::ssize(node.outputs);
    const Integers sizes = Call{node, arguments}.setting("split", 1);
    require(sizes.empty() || std::ssize(sizes) == parts, "needs one size for each output");
    std::vector<std::vector<Stretch>> result(parts, whole_stretches(shape));
    int64_t first = 0;
    for (int64_t i = 0; i < parts; ++i) {
        const int64_t left = shape[axis] - first;
        const int64_t count = sizes.empty() ? std::min((shape[axis] + parts - 1) / parts, left) : sizes[i];
        require(count >= 0 && (i + 1 < parts ? count <= left : count == left),
                "has sizes that do not add up to its axis");
        result[i][axis] = {.first = first, .count = count};
        first += count;
    }
    return result;
}

Integers pad_amounts(const OnnxNode& node, const Integers& shape, Arguments arguments) {
    const Call call{node, arguments};
    const Integers given = call.setting("pads", 1);
    Integers axes = call.setting("axes", 3);
    if (axes.empty()) axes = first_axes(shape.size());
    require(given.size() == 2 * axes.size(), "needs two amounts for each axis");
    Integers amounts(2 * shape.size());
    for (size_t i = 0; i < given.size(); ++i) {
        require(given[i] >= -max_array_values && given[i] <= max_array_values, "pads by too much");
        amounts[axis_within(axes[i % axes.size()], static_cast<int>(shape.size())) + i / axes.size() * shape.size()] =
            given[i];
    }
    return amounts;
}

Integers reduced_axes(const OnnxNode& node, const Integers& shape, Arguments arguments) {
    const Integers given = Call{node, arguments}.setting("axes", 1);
    if (given.empty()) return first_axes(node.integer("noop_with_empty_axes", 0) != 0 ? 0 : shape.size());
    const std::vector<bool> marks = marked(given, shape.size());
    Integers axes = first_axes(shape.size());
    std::erase_if(axes, [&](int64_t axis) { return !marks[axis]; });
    return axes;
}

Array shape_array(const OnnxNode& node, const Integers& shape) {
    const int64_t rank = std::ssize(shape);
    const Stretch part = stretch_between(node.integer("start", 0), node.integer("end", rank), 1, rank);
    return integer_list({shape.begin() + part.first, shape.begin() + part.first + part.count});
}

Array strided(const Array& array, const Integers& shape, const Integers& strides, int64_t offset) {
    const int64_t count = checked_count(shape);
    const Walk all(shape, {strides});
    if (count == array.count() && all.length == count && all.step[0] == 1) return array.reshaped(shape);
    for (int axis = 0; axis < std::ssize(shape) && all.step[0] != 1 && !array.is_integer(); ++axis) {
        if (strides[axis] == 1 && shape[axis] >= 4)
            return strided_across(array.floats().data() + offset, shape, strides, axis);
    }
    return with_values(array, [&]<class Value>(std::span<const Value> values) {
        return written<Value>(shape, [&](Value* to) {
            all.for_each_run([&](const Walk& walk) {
                copy_run(values.data() + offset + walk.at[0], walk.step[0], walk.length, to + walk.position);
            });
        });
    });
}

Array expanded(const Array& array, const Integers& shape) {
    const Integers whole = broadcast_shape(array.shape(), shape);
    return strided(array, whole, broadcast_strides(array.shape(), whole));
}

Array transposed(const Array& array, const Integers& order) {
    const Integers own_strides = strides_of(array.shape());
    Integers shape, strides;
    for (const int64_t axis : order) {
        shape.push_back(array.shape().at(axis));
        strides.push_back(own_strides[axis]);
    }
    return strided(array, shape, strides);
}

Array sliced(const Array& array, std::span<const Stretch> stretches) {
    Integers shape, strides = strides_of(array.shape());
    int64_t offset = 0;
    for (int axis = 0; axis < array.rank(); ++axis) {
        shape.push_back(stretches[axis].count);
        offset += stretches[axis].first * strides[axis];
        strides[axis] *= stretches[axis].step;
    }
    return strided(array, shape, strides, offset);
}

Array concatenated(std::span<const Array> parts, int axis) {
    require(!parts.empty(), "has nothing to join");
    if (parts.size() == 1) return parts.front();
    axis = axis_within(axis, parts.front().rank());
    const Integers shape = joined_shape(parts, axis);
    const int64_t count = checked_count(shape);
    const AroundAxis around(shape, axis);
    return with_values(parts.front(), [&]<class Value>(std::span<const Value>) {
        std::vector<std::span<const Value>> runs;  // the first of each part that has any
        for (const Array& part : parts) {
            if (part.count() > 0) runs.emplace_back(values_of<Value>(part), part.shape()[axis] * around.inner);
        }
        return written<Value>(shape, [&](Value* to) {
            for_each_part(count, 1, [&](int64_t begin, int64_t end) {
                const int64_t row_length = around.extent * around.inner;
                for (int64_t row = begin / row_length, at = row * row_length; at < end; ++row) {
                    for (const auto& run : runs) {
                        const int64_t length = std::ssize(run);
                        const int64_t first = std::max(at, begin), last = std::min(at + length, end);
                        if (first < last)
                            copy_run(run.data() + row * length + (first - at), 1, last - first, to + first);
                        at += length;
                    }
                }
            });
        });
    });
}

Array padded(const Array& array, const Integers& amounts, std::string_view mode, const Array& filler) {
    Array result = array;
    for (int axis = 0; axis < array.rank(); ++axis) {
        const int64_t before = amounts[axis], after = amounts[axis + array.rank()], extent = array.shape()[axis];
        if (before == 0 && after == 0) continue;
        Integers shape = result.shape();
        if (mode == "constant") {  // which is read from one more position
            shape[axis] = 1;
            result = concatenated(std::array{result, expanded(filler.reshaped({}), shape)}, axis);
        }
        shape[axis] = before + extent + after;
        checked_count(shape);
        Integers sources(shape[axis]);
        std::iota(sources.begin(), sources.end(), -before);
        for (int64_t& source : sources) {
            if (source < 0 || source >= extent)
                source = mode == "constant" ? extent : padding_source(source, extent, mode);
        }
        result = gathered(result, axis, integer_list(std::move(sources)));
    }
    return result;
}

std::span<const Operator> movement_operators() {
    static constexpr Operator table[] = {
        {"Concat", concat},
        {"ConstantOfShape", constant_of_shape},
        {"DepthToSpace", rearrange_blocks},
        {"Dropout", nullptr,
         [](const Call& call) {
             return std::vector{call[0], expanded({{}, Integers{1}}, call[0].shape())};
         }},
        {"Expand", [](const Call& call) { return expanded(call[0], call.setting("shape", 1)); }},
        {"Flatten", reshape},
        {"Identity", [](const Call& call) { return call[0]; }},
        {"Pad", pad},
        {"Range", range},
        {"Reshape", reshape},
        {"Shape", [](const Call& call) { return shape_array(call.node, call[0].shape()); }},
        {"Size", [](const Call& call) { return Array({}, Integers{call[0].count()}); }},
        {"Slice",
         [](const Call& call) { return sliced(call[0], slice_stretches(call.node, call[0].shape(), call.arguments)); }},
        {"SpaceToDepth", rearrange_blocks},
        {"Split", nullptr, split_parts},
        {"Squeeze", reshape},
        {"Tile", tile},
        {"Transpose",
         [](const Call& call) { return transposed(call[0], transpose_order(call.node, call[0].shape())); }},
        {"Unsqueeze", reshape},
    };
    return table;
}

}  // namespace dusknet::importer
