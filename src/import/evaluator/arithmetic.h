#pragma once

#include <cstdint>

// Functions of two floats or two integers. A file's integers may overflow, so they wrap.

namespace dusknet::importer {

struct Plus {
    float operator()(float a, float b) const { return a + b; }
    double operator()(double a, double b) const { return a + b; }
    int64_t operator()(int64_t a, int64_t b) const { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
};

struct Minus {
    float operator()(float a, float b) const { return a - b; }
    int64_t operator()(int64_t a, int64_t b) const { return static_cast<int64_t>(static_cast<uint64_t>(a) - b); }
};

struct Times {
    float operator()(float a, float b) const { return a * b; }
    double operator()(double a, double b) const { return a * b; }
    int64_t operator()(int64_t a, int64_t b) const { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }
};

struct Larger {
    template <class Value>
    Value operator()(Value a, Value b) const {
        return a < b ? b : a;
    }
};

struct Smaller {
    template <class Value>
    Value operator()(Value a, Value b) const {
        return b < a ? b : a;
    }
};

}  // namespace dusknet::importer
