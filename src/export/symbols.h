#pragma once

#include "export/builder.h"

namespace dusknet {

// Arithmetic on symbols appends the operators that do it, with ONNX's broadcasting. The left operand is a tensor.

inline Symbol number(float value) { return {.number = value}; }

/// Appends `op` to the file that its first input belongs to.
inline Symbol call(const std::string& op, const std::vector<Symbol>& inputs,
                   const std::vector<Attribute>& attributes = {}) {
    return inputs.front().builder->call(op, inputs, attributes);
}

inline Symbol operator+(const Symbol& a, const Symbol& b) { return call("Add", {a, b}); }
inline Symbol operator-(const Symbol& a, const Symbol& b) { return call("Sub", {a, b}); }
inline Symbol operator*(const Symbol& a, const Symbol& b) { return call("Mul", {a, b}); }
inline Symbol operator/(const Symbol& a, const Symbol& b) { return call("Div", {a, b}); }
inline Symbol operator+(const Symbol& a, float b) { return b == 0 ? a : a + number(b); }
inline Symbol operator-(const Symbol& a, float b) { return a + -b; }
inline Symbol operator*(const Symbol& a, float b) { return b == 1 ? a : a * number(b); }

// As those of <cmath>, for formulas that call them unqualified.
inline Symbol abs(const Symbol& x) { return call("Abs", {x}); }
inline Symbol sqrt(const Symbol& x) { return call("Sqrt", {x}); }
inline Symbol sin(const Symbol& x) { return call("Sin", {x}); }
inline Symbol cos(const Symbol& x) { return call("Cos", {x}); }

inline Symbol reshape(const Symbol& x, const Integers& dimensions) {
    return call("Reshape", {x, x.builder->integers(dimensions)});
}

inline Symbol transpose(const Symbol& x, const Integers& order) { return call("Transpose", {x}, {{"perm", order}}); }

inline Symbol gather(const Symbol& x, int axis, const Integers& indices) {
    return call("Gather", {x, x.builder->integers(indices)}, {{"axis", axis}});
}

/// `count` positions along `axis`, from `first` on, `step` apart.
inline Symbol slice(const Symbol& x, int axis, int first, int count, int step = 1) {
    const auto one = [&](int64_t value) { return x.builder->integers({value}); };
    return call("Slice", {x, one(first), one(first + int64_t{count - 1} * step + 1), one(axis), one(step)});
}

inline Symbol concat(const std::vector<Symbol>& parts, int axis) {
    return parts.size() == 1 ? parts.front() : call("Concat", parts, {{"axis", axis}});
}

/// Along the last axis.
inline Symbol softmax(const Symbol& x) { return call("Softmax", {x}, {{"axis", -1}}); }

/// Makes the formulas of activations and heads write themselves into the file.
struct SymbolMath {
    using Value = Symbol;

    static Symbol constant(float value) { return number(value); }
    static Symbol max(const Symbol& a, const Symbol& b) { return call("Max", {a, b}); }
    static Symbol min(const Symbol& a, const Symbol& b) { return call("Min", {a, b}); }
    static Symbol exp(const Symbol& x) { return call("Exp", {x}); }
    static Symbol floor(const Symbol& x) { return call("Floor", {x}); }
    static Symbol logistic(const Symbol& x) { return call("Sigmoid", {x}); }
};

}  // namespace dusknet
