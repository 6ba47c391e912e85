#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/host_device.h"

namespace dusknet {

/// The element-wise activations, under their cfg names.
enum class Activation {
    linear,
    leaky,
    relu,
    relu6,
    relie,
    logistic,
    swish,
    mish,
    hard_mish,
    ramp,
    elu,
    selu,
    gelu,
    tanh,
    loggy,
    hardtan,
    lhtan,
    plse,
    stair,
    hard_swish,
    hard_sigmoid,
    gelu_erf
};
constexpr int activation_count = static_cast<int>(Activation::gelu_erf) + 1;

/// min(max(x, slope * x), cap): the common activations in one cheap form. It never decreases, so it may as well come
/// after a max pool as before it.
struct Rectifier {
    static constexpr float no_cap = std::numeric_limits<float>::infinity();

    float slope = 1;
    float cap = no_cap;
};

constexpr std::optional<Rectifier> as_rectifier(Activation kind) {
    switch (kind) {
        case Activation::linear: return Rectifier{};
        case Activation::leaky: return Rectifier{.slope = 0.1F};
        case Activation::relie: return Rectifier{.slope = 0.01F};
        case Activation::relu: return Rectifier{.slope = 0};
        case Activation::relu6: return Rectifier{.slope = 0, .cap = 6};
        default: return std::nullopt;
    }
}

/// What a formula needs beyond + - * /. Formulas take such a class as a parameter, so that each is written once for
/// scalars, for vectors, and for the symbolic tensors of an export.
struct ScalarMath {
    using Value = float;

    HOST_DEVICE static float constant(float value) { return value; }
    HOST_DEVICE static float max(float a, float b) { return std::max(a, b); }
    HOST_DEVICE static float min(float a, float b) { return std::min(a, b); }
    HOST_DEVICE static float exp(float x) { return std::exp(x); }
    HOST_DEVICE static float floor(float x) { return std::floor(x); }
    HOST_DEVICE static float logistic(float x) { return 1.0F / (1.0F + std::exp(-x)); }
    static float if_greater(float a, float b, float yes, float no) { return a > b ? yes : no; }  // for derivatives
};

/// Always inlined, so that a loop over a constant `kind` holds one formula and no branch.
template <class Math>
[[gnu::always_inline]] HOST_DEVICE inline typename Math::Value activate(Activation kind,
                                                                        const typename Math::Value& x) {
    using Value = typename Math::Value;
    const auto at_least = [](const Value& value, float low) { return Math::max(value, Math::constant(low)); };
    const auto at_most = [](const Value& value, float high) { return Math::min(value, Math::constant(high)); };
    const auto clamp = [&](const Value& value, float low, float high) { return at_most(at_least(value, low), high); };
    switch (kind) {
        case Activation::linear: return x;
        case Activation::leaky:
        case Activation::relie: return Math::max(x, x * as_rectifier(kind)->slope);
        case Activation::relu: return at_least(x, 0);
        case Activation::relu6: return clamp(x, 0, as_rectifier(kind)->cap);
        case Activation::logistic: return Math::logistic(x);
        case Activation::swish: return x * Math::logistic(x);
        case Activation::hard_swish: return x * clamp(x * (1.0F / 6) + 0.5F, 0, 1);
        case Activation::hard_sigmoid: return clamp(x * (1.0F / 6) + 0.5F, 0, 1);
        case Activation::mish: {
            // tanh(ln(1 + e)) = n / (n + 2) with n = e (e + 2): one exponential, and no logarithm
            const Value e = Math::exp(at_most(x, 20));
            const Value n = e * (e + 2.0F);
            return x * (n / (n + 2.0F));
        }
        case Activation::hard_mish: return x * clamp(x * 0.5F + 1.0F, 0, 1);
        case Activation::ramp: return at_least(x, 0) + x * 0.1F;
        case Activation::elu: return at_least(x, 0) + (Math::exp(at_most(x, 0)) - 1.0F);
        case Activation::selu: return (at_least(x, 0) + (Math::exp(at_most(x, 0)) - 1.0F) * 1.6732F) * 1.0507F;
        case Activation::gelu: return x * Math::logistic(x * (x * x * 0.035677F + 0.797885F) * 2.0F);
        case Activation::gelu_erf: {
            // The tail of the normal distribution beyond |x|, by Abramowitz and Stegun's 7.1.26, good to 10^-7
            const Value distance = at_most(Math::max(x, x * -1.0F), 10);
            const Value t = Math::constant(1) / (distance * 0.231641888F + 1.0F);
            const Value series =
                (((t * 0.530702714F - 0.726576014F) * t + 0.71070687F) * t - 0.142248368F) * t + 0.127414796F;
            return at_least(x, 0) - distance * t * series * Math::exp(distance * distance * -0.5F);
        }
        case Activation::tanh: return Math::logistic(x * 2.0F) * 2.0F - 1.0F;
        case Activation::loggy: return Math::logistic(x) * 2.0F - 1.0F;
        case Activation::hardtan: return clamp(x, -1, 1);
        case Activation::lhtan: return x * 0.001F + clamp(x, 0, 1) * 0.999F;
        case Activation::plse: return x * 0.01F + clamp(x, -4, 4) * 0.115F + 0.5F;
        case Activation::stair: {
            const Value step = Math::floor(x * 0.5F);
            return step + at_least(x - step * 2.0F - 1.0F, 0);
        }
    }
    return x;
}

}  // namespace dusknet
