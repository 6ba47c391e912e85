#include <algorithm>
#include <cmath>
#include <functional>

#include "import/evaluator/arithmetic.h"
#include "import/evaluator/call.h"
#include "import/evaluator/exponential.h"

namespace dusknet::importer {
namespace {

/// For the rare operators, which share one loop.
Array map_floats(const Array& array, const std::function<float(float)>& function) {
    std::vector<float> result(array.floats().begin(), array.floats().end());
    for (float& value : result) value = function(value);
    return {array.shape(), std::move(result)};
}

Array map_integers(const Array& array, const std::function<int64_t(int64_t)>& function) {
    Integers result(array.integers().begin(), array.integers().end());
    for (int64_t& value : result) value = function(value);
    return {array.shape(), std::move(result)};
}

template <float (*function)(float)>
Array unary(const Call& call) {
    return map_floats(call[0], function);
}

/// Those that leave an integer as it is.
template <float (*function)(float)>
Array rounding(const Call& call) {
    return call[0].is_integer() ? call[0] : map_floats(call[0], function);
}

/// With loops that vectorise for runs of floats, and for a run with one value.
template <class Value, class Result>
Array zip(const Array& a, const Array& b, const auto& function) {
    const Integers shape = broadcast_shape(a.shape(), b.shape());
    const Value* left = values_of<Value>(a);
    const Value* right = values_of<Value>(b);
    const Walk all(shape, {broadcast_strides(a.shape(), shape), broadcast_strides(b.shape(), shape)});
    return written<Result>(shape, [&](Result* result) {
        all.for_each_run([&](const Walk& walk) {
            const Value* x = left + walk.at[0];
            const Value* y = right + walk.at[1];
            Result* __restrict to = result + walk.position;
            const int64_t length = walk.length, x_step = walk.step[0], y_step = walk.step[1];
            constexpr bool is_common = std::is_same_v<Result, float>;
            if (is_common && x_step == 1 && y_step == 1) {
                for (int64_t i = 0; i < length; ++i) to[i] = function(x[i], y[i]);
            } else if (is_common && x_step == 1 && y_step == 0) {
                for (int64_t i = 0; i < length; ++i) to[i] = function(x[i], *y);
            } else {
                for (int64_t i = 0; i < length; ++i) to[i] = function(x[i * x_step], y[i * y_step]);
            }
        });
    });
}

Array zip_integers(const Array& a, const Array& b, int64_t (*function)(int64_t, int64_t)) {
    return zip<int64_t, int64_t>(a, b, function);
}

/// Of any number of inputs.
template <class Function>
Array arithmetic(const Call& call) {
    Array result = call[0];
    for (size_t i = 1; i < call.arguments.size(); ++i) {
        result = result.is_integer()
                     ? zip_integers(result, call[i], [](int64_t a, int64_t b) { return Function{}(a, b); })
                     : zip<float, float>(result, call[i], Function{});
    }
    return result;
}

template <class Function>
Array comparison(const Call& call) {
    if (call[0].is_integer())
        return zip_integers(call[0], call[1], [](int64_t a, int64_t b) -> int64_t { return Function{}(a, b); });
    return zip<float, int64_t>(
        call[0], call[1], +[](float a, float b) -> bool { return Function{}(a, b); });
}

struct Quotient {
    float operator()(float a, float b) const { return a / b; }
    int64_t operator()(int64_t a, int64_t b) const {
        require(b != 0, "divides an integer by 0");
        return b == -1 ? Minus{}(0, a) : a / b;
    }
};

/// With the sign of the dividend.
struct Remainder {
    float operator()(float a, float b) const { return std::fmod(a, b); }
    int64_t operator()(int64_t a, int64_t b) const { return Minus{}(a, Times{}(Quotient{}(a, b), b)); }
};

Array modulo(const Call& call) {
    if (call.node.integer("fmod", 0) != 0 || !call[0].is_integer()) return arithmetic<Remainder>(call);
    return zip_integers(call[0], call[1], [](int64_t a, int64_t b) {
        const int64_t remainder = Remainder{}(a, b);
        return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
    });
}

Array in_type_of(const Array& model, const Array& array) {
    return model.is_integer() ? array.as_integers() : array.as_floats();
}

Array number_like(const Array& model, float number) { return in_type_of(model, real_scalar(number)); }

Array power(const Call& call) {
    if (call[1].rank() == 0 && call.real(1) == 2) return step("Mul", {call[0], call[0]});
    return in_type_of(call[0], zip<float, float>(call[0].as_floats(), call[1].as_floats(),
                                                 [](float a, float b) { return std::pow(a, b); }));
}

Array where(const Call& call) {
    const Integers shape = broadcast_shape(call[0].shape(), broadcast_shape(call[1].shape(), call[2].shape()));
    const int64_t* conditions = call[0].integers().data();
    return with_values(call[1], [&]<class Value>(std::span<const Value> yes) {
        const Value* no = values_of<Value>(call[2]);
        std::vector<Value> result(product(shape));
        Value* to = result.data();
        const auto strides = [&](size_t i) { return broadcast_strides(call[i].shape(), shape); };
        for (Walk walk(shape, {strides(0), strides(1), strides(2)}); walk.next();) {
            for (int64_t i = 0; i < walk.length; ++i) {
                const auto at = [&](size_t k) { return walk.at[k] + i * walk.step[k]; };
                *to++ = conditions[at(0)] != 0 ? yes[at(1)] : no[at(2)];
            }
        }
        return Array(shape, std::move(result));
    });
}

Array clipped(const Array& array, const Array& low, const Array& high) {
    return step("Min", {step("Max", {array, low}), high});
}

Array clip(const Call& call) {
    return clipped(call[0], call.has(1) ? call[1] : number_like(call[0], call.node.real("min", -INFINITY)),
                   call.has(2) ? call[2] : number_like(call[0], call.node.real("max", INFINITY)));
}

/// A float keeps its precision, whichever type it is cast to.
Array cast(const Call& call) {
    const ElementTraits& type = traits_of(ElementType{call.node.integer("to", 0)});
    if (!type.is_integer) return call[0].as_floats();
    if (type.type == ElementType::boolean) return step("Not", {step("Equal", {call[0], number_like(call[0], 0)})});
    if (type.bytes == 8) return call[0].as_integers();
    return map_integers(call[0].as_integers(), [&](int64_t value) { return type.wrap(value); });
}

/// The scale or the zero point, shaped to broadcast along the node's axis.
Array along_axis(const Call& call, size_t index) {
    require(call.node.integer("block_size", 0) == 0, "is quantized in blocks, which is not supported");
    if (!call.has(index)) return real_scalar(0);
    if (call[index].count() == 1) return call[index].as_floats().reshaped({});
    Integers shape(call[0].rank(), 1);
    shape[call.axis(1)] = call[0].shape()[call.axis(1)];
    return call[index].as_floats().reshaped(shape);
}

Array quantize_linear(const Call& call) {
    const int64_t given = call.node.integer("output_dtype", 0);
    const ElementTraits& type = traits_of(given == 0 ? ElementType::uint8 : ElementType{given});
    const float levels = std::ldexp(1.0F, 8 * type.bytes);
    const float lowest = type.is_signed ? -levels / 2 : 0;
    const Array rounded = step("Round", {step("Div", {call[0].as_floats(), along_axis(call, 1)})});
    return clipped(step("Add", {rounded, along_axis(call, 2)}), real_scalar(lowest), real_scalar(lowest + levels - 1))
        .as_integers();
}

Array dequantize_linear(const Call& call) {
    return step("Mul", {step("Sub", {call[0].as_floats(), along_axis(call, 2)}), along_axis(call, 1)});
}

Array batch_normalization(const Call& call) {
    require(call[0].rank() >= 2, "needs an axis of channels");
    Integers shape(call[0].rank(), 1);
    shape[1] = call[0].shape()[1];
    const Array deviation = step("Sqrt", {step("Add", {call[4], real_scalar(call.node.real("epsilon", 1e-5F))})});
    const Array centred = step("Sub", {call[0], call[3].reshaped(shape)});
    return step("Add",
                {step("Mul", {centred, step("Div", {call[1], deviation}).reshaped(shape)}), call[2].reshaped(shape)});
}

Array hard_sigmoid(const Array& array, float slope, float offset) {
    return map_floats(array, [=](float x) { return std::clamp(x * slope + offset, 0.0F, 1.0F); });
}

Array leaky(const Array& array, const Array& slope) {
    return zip<float, float>(array, slope, [](float x, float factor) { return x < 0 ? x * factor : x; });
}

Array gelu(const Call& call) {
    if (call.node.text("approximate", "none") == "none")
        return map_floats(call[0], [](float x) { return 0.5F * x * std::erfc(x * -0.70710678F); });
    return map_floats(call[0],
                      [](float x) { return 0.5F * x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x))); });
}

Array elu(const Call& call) {
    return map_floats(call[0],
                      [alpha = call.node.real("alpha", 1)](float x) { return x < 0 ? alpha * std::expm1(x) : x; });
}

Array sign(const Call& call) {
    return in_type_of(call[0],
                      map_floats(call[0].as_floats(), [](float x) { return x == 0 ? 0 : std::copysign(1.0F, x); }));
}

}  // namespace

std::span<const Operator> elementwise_operators() {
    static constexpr Operator table[] = {
        {"Abs",
         [](const Call& call) {
             return step("Max", {call[0], step("Neg", {call[0]})});
         }},
        {"Acos", unary<acosf>},
        {"Add", arithmetic<Plus>},
        {"And", comparison<std::logical_and<>>},
        {"Asin", unary<asinf>},
        {"Atan", unary<atanf>},
        {"BatchNormalization", batch_normalization},
        {"Cast", cast},
        {"CastLike", [](const Call& call) { return in_type_of(call[1], call[0]); }},
        {"Ceil", rounding<ceilf>},
        {"Clip", clip},
        {"Cos", unary<cosf>},
        {"DequantizeLinear", dequantize_linear},
        {"Div", arithmetic<Quotient>},
        {"Elu", elu},
        {"Equal", comparison<std::equal_to<>>},
        {"Erf", unary<erff>},
        {"Exp", [](const Call& call) { return exponential(call[0]); }},
        {"Floor", rounding<floorf>},
        {"Gelu", gelu},
        {"Greater", comparison<std::greater<>>},
        {"GreaterOrEqual", comparison<std::greater_equal<>>},
        {"HardSigmoid",
         [](const Call& call) {
             return hard_sigmoid(call[0], call.node.real("alpha", 0.2F), call.node.real("beta", 0.5F));
         }},
        {"HardSwish",
         [](const Call& call) {
             return step("Mul", {call[0], hard_sigmoid(call[0], 1.0F / 6, 0.5F)});
         }},
        {"IsNaN",
         [](const Call& call) {
             return step("Not", {step("Equal", {call[0], call[0]})});
         }},
        {"LeakyRelu", [](const Call& call) { return leaky(call[0], real_scalar(call.node.real("alpha", 0.01F))); }},
        {"Less", comparison<std::less<>>},
        {"LessOrEqual", comparison<std::less_equal<>>},
        {"Log", unary<logf>},
        {"Max", arithmetic<Larger>},
        {"Mean",
         [](const Call& call) {
             return step("Div", {arithmetic<Plus>(call), real_scalar(static_cast<float>(call.arguments.size()))});
         }},
        {"Min", arithmetic<Smaller>},
        {"Mod", modulo},
        {"Mul", arithmetic<Times>},
        {"Neg",
         [](const Call& call) {
             return step("Mul", {call[0], number_like(call[0], -1)});
         }},
        {"Not",
         [](const Call& call) {
             return step("Equal", {call[0], number_like(call[0], 0)});
         }},
        {"Or", comparison<std::logical_or<>>},
        {"PRelu", [](const Call& call) { return leaky(call[0], call[1]); }},
        {"Pow", power},
        {"QuantizeLinear", quantize_linear},
        {"Reciprocal",
         [](const Call& call) {
             return step("Div", {real_scalar(1), call[0]});
         }},
        {"Relu",
         [](const Call& call) {
             return step("Max", {call[0], number_like(call[0], 0)});
         }},
        {"Round", rounding<nearbyintf>},
        {"Sigmoid", [](const Call& call) { return sigmoid(call[0]); }},
        {"Sign", sign},
        {"Sin", unary<sinf>},
        {"Softplus",
         [](const Call& call) {
             return map_floats(call[0], [](float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); });
         }},
        {"Sqrt", unary<sqrtf>},
        {"Sub", arithmetic<Minus>},
        {"Sum", arithmetic<Plus>},
        {"Tan", unary<tanf>},
        {"Tanh", unary<tanhf>},
        {"Where", where},
        {"Xor", comparison<std::not_equal_to<>>},
    };
    return table;
}

}  // namespace dusknet::importer
