#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "import/evaluator/arithmetic.h"
#include "import/evaluator/call.h"
#include "import/evaluator/exponential.h"

namespace dusknet::importer {
namespace {

/// In several lanes, so that no step waits for the one before it.
template <class Function, class Sum, class Value>
Sum folded_run(const Value* from, int64_t length, Sum identity) {
    std::array<Sum, 8> lanes{};
    lanes.fill(identity);
    for (; length >= std::ssize(lanes); length -= std::ssize(lanes), from += lanes.size()) {
#pragma omp simd
        for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = Function{}(lanes[i], static_cast<Sum>(from[i]));
    }
    const auto fold = [](Sum a, Sum b) { return Function{}(a, b); };
    return std::accumulate(from, from + length, std::reduce(lanes.begin(), lanes.end(), identity, fold), fold);
}

/// Keeps the axes, with an extent of 1. Floats are folded as `Total`.
template <class Function, class Total>
Array folded(const Array& array, const Integers& axes, float identity) {
    Integers shape = array.shape();
    for (const int64_t axis : axes) shape[axis] = 1;
    return with_values(array, [&]<class Value>(std::span<const Value> values) {
        using Sum = std::conditional_t<std::is_integral_v<Value>, Value, Total>;
        const Array start = array.is_integer() ? real_scalar(identity).as_integers() : real_scalar(identity);
        const auto neutral = static_cast<Sum>(*values_of<Value>(start));
        std::vector<Sum> sums(product(shape), neutral);
        Walk walk(array.shape(), {broadcast_strides(shape, shape)});
        const int64_t length = walk.length;
        if (walk.step[0] == 0 && std::ssize(sums) * length == std::ssize(values)) {  // each run has a sum of its own
            for_each_part(std::ssize(sums), length, [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                    sums[i] = folded_run<Function>(&values[i * length], length, neutral);
            });
        } else {
            while (walk.next()) {
                const Value* from = &values[walk.position];
                Sum* to = &sums[walk.at[0]];
                if (walk.step[0] == 0) {
                    *to = Function{}(*to, folded_run<Function>(from, length, neutral));
                } else {
                    for (int64_t i = 0; i < length; ++i) to[i] = Function{}(to[i], static_cast<Sum>(from[i]));
                }
            }
        }
        return Array(shape, std::vector<Value>(sums.begin(), sums.end()));
    });
}

Array sum_over(const Array& array, const Integers& axes) { return folded<Plus, double>(array, axes, 0); }
Array product_over(const Array& array, const Integers& axes) { return folded<Times, double>(array, axes, 1); }
Array max_over(const Array& array, const Integers& axes) { return folded<Larger, float>(array, axes, -INFINITY); }
Array min_over(const Array& array, const Integers& axes) { return folded<Smaller, float>(array, axes, INFINITY); }
Array l1_over(const Array& array, const Integers& axes) { return sum_over(step("Abs", {array}), axes); }
Array squares_over(const Array& array, const Integers& axes) { return sum_over(step("Mul", {array, array}), axes); }
Array l2_over(const Array& array, const Integers& axes) { return step("Sqrt", {squares_over(array, axes)}); }
Array log_sum_over(const Array& array, const Integers& axes) { return step("Log", {sum_over(array, axes)}); }

Array mean_over(const Array& array, const Integers& axes) {
    const Array sums = sum_over(array, axes);
    const Array count({}, Integers{array.count() / std::max<int64_t>(sums.count(), 1)});
    return step("Div", {sums, array.is_integer() ? count : count.as_floats()});
}

Array log_sum_exp_over(const Array& array, const Integers& axes) {
    const Array largest = max_over(array, axes);
    return step("Add", {log_sum_over(step("Exp", {step("Sub", {array, largest})}), axes), largest});
}

using Reduction = Array (*)(const Array&, const Integers&);

Array unless_kept(const Call& call, const Array& reduced, const Integers& axes) {
    return call.node.integer("keepdims", 1) != 0 || axes.empty() ? reduced
                                                                 : step("Squeeze", {reduced, integer_list(axes)});
}

template <Reduction reduction>
Array reduce(const Call& call) {
    const Integers axes = reduced_axes(call.node, call[0].shape(), call.arguments);
    return unless_kept(call, reduction(call[0], axes), axes);
}

Integers axes_from(int first, const Array& array) {
    Integers axes(std::max(array.rank() - first, 0));
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

Array position_of_extreme(const Call& call) {
    const int axis = call.axis(0);
    const AroundAxis around(call[0].shape(), axis);
    require(around.extent > 0, "searches an empty axis");
    const bool wants_largest = call.node.op == "ArgMax";
    const bool wants_last = call.node.integer("select_last_index", 0) != 0;
    Integers shape = call[0].shape();
    shape[axis] = 1;
    Integers positions(product(shape));
    with_values(call[0], [&](auto values) {
        for (int64_t i = 0; i < std::ssize(positions); ++i) {
            const auto* line = values.data() + i / around.inner * around.extent * around.inner + i % around.inner;
            auto best = *line;
            for (int64_t k = 1; k < around.extent; ++k) {
                const auto value = line[k * around.inner];
                if (value == best ? !wants_last : (value > best) != wants_largest) continue;
                best = value;
                positions[i] = k;
            }
        }
    });
    return unless_kept(call, {shape, std::move(positions)}, {axis});
}

/// Before opset 13, all the axes from `axis` on count as one.
Array around_softmax_axis(const Call& call) {
    const bool is_old = call.node.opset < 13;
    const auto [outer, extent, inner] = AroundAxis(call[0].shape(), call.axis(is_old ? 1 : -1));
    return call[0].reshaped({outer, is_old ? extent * inner : extent, is_old ? 1 : inner});
}

Array softmax(const Call& call) { return softmax_of_columns(around_softmax_axis(call)).reshaped(call[0].shape()); }

Array log_softmax(const Call& call) {
    const Array input = around_softmax_axis(call);
    return step("Sub", {input, log_sum_exp_over(input, {1})}).reshaped(call[0].shape());
}

Array layer_normalization(const Call& call) {
    const Integers axes = axes_from(call.axis(-1), call[0]);
    const Array centred = step("Sub", {call[0], mean_over(call[0], axes)});
    const Array variance = mean_over(step("Mul", {centred, centred}), axes);
    const Array deviation = step("Sqrt", {step("Add", {variance, real_scalar(call.node.real("epsilon", 1e-5F))})});
    const Array scaled = step("Mul", {step("Div", {centred, deviation}), call[1]});
    return call.has(2) ? step("Add", {scaled, call[2]}) : scaled;
}

Array lp_normalization(const Call& call) {
    const Array norms = (call.node.integer("p", 2) == 1 ? l1_over : l2_over)(call[0], {call.axis(-1)});
    return step("Div", {call[0], step("Max", {norms, real_scalar(std::numeric_limits<float>::min())})});
}

Array cumulative_sum(const Call& call) {
    const AroundAxis around(call[0].shape(), axis_within(call.integer(1), call[0].rank()));
    const bool is_exclusive = call.node.integer("exclusive", 0) != 0;
    const bool is_reversed = call.node.integer("reverse", 0) != 0;
    return with_values(call[0], [&]<class Value>(std::span<const Value> values) {
        std::vector<Value> result(values.size());
        for (int64_t line = 0; line < around.outer * around.inner; ++line) {
            Value sum = 0;
            for (int64_t k = 0; k < around.extent; ++k) {
                const int64_t row = line / around.inner * around.extent + (is_reversed ? around.extent - 1 - k : k);
                const int64_t at = row * around.inner + line % around.inner;
                const Value before = std::exchange(sum, Plus{}(sum, values[at]));
                result[at] = is_exclusive ? before : sum;
            }
        }
        return Array(call[0].shape(), std::move(result));
    });
}

}  // namespace

std::span<const Operator> reduction_operators() {
    static constexpr Operator table[] = {
        {"ArgMax", position_of_extreme},
        {"ArgMin", position_of_extreme},
        {"CumSum", cumulative_sum},
        {"GlobalAveragePool", [](const Call& call) { return mean_over(call[0], axes_from(2, call[0])); }},
        {"GlobalMaxPool", [](const Call& call) { return max_over(call[0], axes_from(2, call[0])); }},
        {"LayerNormalization", layer_normalization},
        {"LogSoftmax", log_softmax},
        {"LpNormalization", lp_normalization},
        {"ReduceL1", reduce<l1_over>},
        {"ReduceL2", reduce<l2_over>},
        {"ReduceLogSum", reduce<log_sum_over>},
        {"ReduceLogSumExp", reduce<log_sum_exp_over>},
        {"ReduceMax", reduce<max_over>},
        {"ReduceMean", reduce<mean_over>},
        {"ReduceMin", reduce<min_over>},
        {"ReduceProd", reduce<product_over>},
        {"ReduceSum", reduce<sum_over>},
        {"ReduceSumSquare", reduce<squares_over>},
        {"Softmax", softmax},
    };
    return table;
}

}  // namespace dusknet::importer
