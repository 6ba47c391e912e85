// MatMul, Gemm, Einsum and Conv: each is a sum of products over axes with the right strides.

#include <algorithm>
#include <map>

#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

/// The loops of a sum of products, the outermost first.
class Contraction {
public:
    /// The result has the axes that are kept, in the order of their loops.
    void keep(int64_t extent, int64_t left_stride, int64_t right_stride) {
        sum(extent, left_stride, right_stride);
        kept_.back() = extent;
    }

    void sum(int64_t extent, int64_t left_stride, int64_t right_stride) {
        extents_.push_back(extent);
        kept_.push_back(1);
        left_.push_back(left_stride);
        right_.push_back(right_stride);
    }

    /// It is quickest if the innermost loop steps through `right`. `shape` holds as many values as the kept axes.
    Array run(const Array& left, const Array& right, const Integers& shape) const {
        require_affordable(product(extents_));
        std::vector<float> result(checked_count(shape));
        const Array a = left.as_floats(), b = right.as_floats();
        const float* a_values = a.floats().data();
        const float* b_values = b.floats().data();
        for (Walk walk(extents_, {left_, right_, broadcast_strides(kept_, kept_)}); walk.next();) {
            add_run(a_values + walk.at[0], b_values + walk.at[1], result.data() + walk.at[2], walk);
        }
        const Array sums(shape, std::move(result));
        return left.is_integer() ? sums.as_integers() : sums;
    }

private:
    static void add_run(const float* a, const float* b, float* __restrict to, const Walk& walk) {
        const int64_t a_step = walk.step[0], b_step = walk.step[1], step = walk.step[2];
        const int64_t length = walk.length;
        if (step == 0) {
            float total = 0;
#pragma omp simd reduction(+ : total)
            for (int64_t i = 0; i < length; ++i) total += a[i * a_step] * b[i * b_step];
            *to += total;
        } else if (a_step == 0 && b_step == 1) {
            for (int64_t i = 0; i < length; ++i) to[i] += *a * b[i];
        } else {
            for (int64_t i = 0; i < length; ++i) to[i] += a[i * a_step] * b[i * b_step];
        }
    }

    Integers extents_, kept_, left_, right_;
};

Array matrix_product(const Call& call) {
    require(call[0].rank() > 0 && call[1].rank() > 0, "multiplies a scalar");
    Integers a = call[0].shape(), b = call[1].shape();
    if (a.size() == 1) a.insert(a.begin(), 1);
    if (b.size() == 1) b.push_back(1);
    const int64_t rows = a[a.size() - 2], depth = a.back(), columns = b.back();
    require(depth == b[b.size() - 2], "has matrices that do not fit each other");
    a.resize(a.size() - 2);
    b.resize(b.size() - 2);
    Integers shape = broadcast_shape(a, b);
    const Integers a_strides = broadcast_strides(a, shape), b_strides = broadcast_strides(b, shape);
    Contraction loops;
    for (size_t axis = 0; axis < shape.size(); ++axis)
        loops.keep(shape[axis], a_strides[axis] * rows * depth, b_strides[axis] * depth * columns);
    loops.keep(rows, depth, 0);
    loops.sum(depth, 1, columns);
    loops.keep(columns, 0, 1);
    if (call[0].rank() > 1) shape.push_back(rows);
    if (call[1].rank() > 1) shape.push_back(columns);
    return loops.run(call[0], call[1], shape);
}

Array gemm(const Call& call) {
    require(call[0].rank() == 2 && call[1].rank() == 2, "needs two matrices");
    const Array a = call.node.integer("transA", 0) != 0 ? transposed(call[0], {1, 0}) : call[0];
    // A classifier's weights come transposed, and are too many to move.
    const auto by_rows = [&](const Array& b) {
        const Array column_vectors = a.reshaped({a.shape()[0], a.shape()[1], 1});
        return step("MatMul", {b, column_vectors}).reshaped({a.shape()[0], b.shape()[0]});
    };
    const Array products = call.node.integer("transB", 0) != 0 ? by_rows(call[1]) : step("MatMul", {a, call[1]});
    const Array scaled = step("Mul", {products, real_scalar(call.node.real("alpha", 1))});
    return call.has(2) ? step("Add", {scaled, step("Mul", {call[2], real_scalar(call.node.real("beta", 1))})}) : scaled;
}

/// Of one or two inputs, with an arrow and no ellipsis.
Array einsum(const Call& call) {
    std::string equation = call.node.text("equation", "");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    require(arrow != std::string::npos && equation.find('.') == std::string::npos && call.arguments.size() <= 2,
            "has an equation of a form that is not supported");
    const size_t comma = std::min(equation.find(','), arrow);
    const std::string terms[] = {equation.substr(0, comma),
                                 comma < arrow ? equation.substr(comma + 1, arrow - comma - 1) : ""};
    const Array operands[] = {call[0], call.has(1) ? call[1] : real_scalar(1)};
    struct Letter {
        int64_t extent = 1;
        int64_t strides[2] = {};
    };
    std::map<char, Letter> letters;
    for (int k = 0; k < 2; ++k) {
        const Integers& own = operands[k].shape();
        require(terms[k].size() == own.size(), "has an equation that does not fit its inputs");
        for (size_t axis = 0; axis < own.size(); ++axis) {
            Letter& letter = letters[terms[k][axis]];
            letter.extent = broadcast_shape({letter.extent}, {own[axis]}).front();
            letter.strides[k] += broadcast_strides(own, own)[axis];
        }
    }
    std::vector<Letter> kept;
    for (const char name : equation.substr(arrow + 2)) {
        require(letters.contains(name), "has an equation that does not fit its inputs");
        kept.push_back(letters.extract(name).mapped());
    }
    Contraction loops;
    Integers shape;
    for (const auto& [name, letter] : letters) loops.sum(letter.extent, letter.strides[0], letter.strides[1]);
    for (const Letter& letter : kept) {
        loops.keep(letter.extent, letter.strides[0], letter.strides[1]);
        shape.push_back(letter.extent);
    }
    return loops.run(operands[0], operands[1], shape);
}

/// An attribute of a Conv with `count` numbers, none of them below `least`, which is also their default.
Integers window_setting(const OnnxNode& node, std::string_view key, size_t count, int64_t least) {
    const Integers values = node.integers(key, Integers(count, least));
    const auto fits = [&](int64_t value) { return value >= least && value <= max_array_values; };
    require(values.size() == count && std::all_of(values.begin(), values.end(), fits),
            "has strides, dilations or pads that do not fit it");
    return values;
}

Array plain_convolution(const Call& call) {
    const Integers& kernel = call[1].shape();
    const size_t rank = kernel.size();
    const int64_t groups = call.node.integer("group", 1);
    require(rank > 2 && call[0].shape().size() == rank && call[1].count() > 0 && groups > 0 &&
                kernel[0] % groups == 0 && kernel[1] * groups == call[0].shape()[1],
            "has weights that do not fit its input");
    const std::string automatic = call.node.text("auto_pad", "NOTSET");
    const Integers strides = window_setting(call.node, "strides", rank - 2, 1);
    const Integers dilations = window_setting(call.node, "dilations", rank - 2, 1);
    const Integers pads = window_setting(call.node, "pads", 2 * (rank - 2), 0);
    Integers amounts(2 * rank), shape{call[0].shape()[0], kernel[0]};
    for (size_t axis = 2; axis < rank; ++axis) {
        const int64_t extent = call[0].shape()[axis], stride = strides[axis - 2];
        const int64_t reach = (kernel[axis] - 1) * dilations[axis - 2] + 1;
        int64_t before = pads[axis - 2], total = before + pads[axis + rank - 4];
        if (automatic.starts_with("SAME")) {
            total = std::max<int64_t>((extent - 1) / stride * stride + reach - extent, 0);
            before = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
        }
        require(extent + total >= reach, "has a kernel that is larger than its input");
        amounts[axis] = before;
        amounts[axis + rank] = total - before;
        shape.push_back((extent + total - reach) / stride + 1);
    }
    const Array input = padded(call[0], amounts, "constant", real_scalar(0));
    const Integers steps = strides_of(input.shape()), taps = strides_of(kernel);
    Contraction loops;
    loops.keep(shape[0], 0, steps[0]);
    loops.keep(groups, kernel[0] / groups * taps[0], kernel[1] * steps[1]);
    loops.keep(kernel[0] / groups, taps[0], 0);
    loops.sum(kernel[1], taps[1], steps[1]);
    for (size_t axis = 2; axis < rank; ++axis) loops.sum(kernel[axis], taps[axis], steps[axis] * dilations[axis - 2]);
    for (size_t axis = 2; axis < rank; ++axis) loops.keep(shape[axis], 0, steps[axis] * strides[axis - 2]);
    const Array sums = loops.run(call[1], input, shape);
    Integers bias_shape(rank - 1, 1);
    bias_shape.front() = kernel[0];
    return call.has(2) ? step("Add", {sums, call[2].reshaped(bias_shape)}) : sums;
}

}  // namespace

std::span<const Operator> product_operators() {
    static constexpr Operator table[] = {
        {"Conv", plain_convolution}, {"Einsum", einsum}, {"Gemm", gemm}, {"MatMul", matrix_product}};
    return table;
}

}  // namespace dusknet::importer
