#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace dusknet {

/// The nearest-rank percentile. `values` is not empty.
inline double percentile_of(std::vector<double> values, double percent) {
    const auto rank = static_cast<ptrdiff_t>(std::ceil(static_cast<double>(values.size()) * percent / 100));
    std::nth_element(values.begin(), values.begin() + rank - 1, values.end());
    return values[rank - 1];
}

}  // namespace dusknet
