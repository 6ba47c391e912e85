#pragma once

#include <cstdint>

namespace dusknet {

/// 0 if there is nothing to divide by.
template <class Number>
double ratio(Number part, int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace dusknet
