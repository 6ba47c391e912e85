#pragma once

#include <string_view>

namespace dusknet {

/// A guess at whether flipping a class's images would teach the wrong thing: whether its name speaks of a side, a
/// direction or writing, as keepleft, arrow, speed_limit_50 and b do.
bool may_change_in_a_mirror(std::string_view name);

}  // namespace dusknet
