#pragma once

#include <algorithm>

namespace dusknet {

/// A range of values. It always includes 0, as a grid must.
struct Interval {
    float low = 0;
    float high = 0;

    /// Never 0, so that it can be divided by.
    float length() const { return std::max(high - low, 1e-6F); }

    void cover(Interval other) {
        low = std::min(low, other.low);
        high = std::max(high, other.high);
    }
    Interval times(float factor) const { return {low * factor, high * factor}; }
};

}  // namespace dusknet
