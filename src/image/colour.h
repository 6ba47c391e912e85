#pragma once

#include <array>
#include <cstdint>

namespace dusknet {

/// Red, green and blue.
using Colour = std::array<uint8_t, 3>;

/// A vivid colour that lies far from those of the classes near it in number.
Colour class_colour(int class_id);

/// Black or white, whichever stands out more.
Colour text_colour_on(Colour background);

}  // namespace dusknet
