#pragma once

#include <cstdint>

namespace dusknet {

/// SplitMix64. Unlike <random>'s distributions it gives the same values with every standard library, and it can
/// skip ahead for free.
class Random {
public:
    explicit Random(uint64_t seed) : state_(mix(seed)) {}

    void skip(uint64_t draws) { state_ += draws * step; }
    uint64_t bits() { return mix(state_ += step); }

    /// In [low, high).
    float uniform(float low, float high) { return low + (high - low) * static_cast<float>(bits() >> 40) * 0x1p-24F; }

    /// In [low, high], both included.
    int between(int low, int high) { return low + static_cast<int>(bits() % static_cast<uint64_t>(high - low + 1)); }

private:
    static constexpr uint64_t step = 0x9E3779B97F4A7C15;

    static uint64_t mix(uint64_t value) {
        value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
        value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
        return value ^ (value >> 31);
    }

    uint64_t state_;
};

}  // namespace dusknet
