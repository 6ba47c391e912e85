#pragma once

#include <fmt/core.h>

#include <string_view>
#include <type_traits>

#include "core/error.h"

namespace dusknet {

/// Throws unless the option called `name` lies from `least` to `most`. NaN does not.
template <class Number>
void require_within(std::string_view name, Number value, std::type_identity_t<Number> least,
                    std::type_identity_t<Number> most) {
    if (value >= least && value <= most) return;
    throw Error(fmt::format("{} cannot be {}", name, value), fmt::format("give a number from {} to {}", least, most));
}

}  // namespace dusknet
