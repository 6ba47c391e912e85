#pragma once

// Text in any script, through Pango, which finds the fonts, orders the characters and shapes them.

#include <string_view>

#include "image/image.h"

namespace dusknet {

/// Whether Pango can be loaded.
bool has_system_fonts();

/// Whether each character has a glyph. The next two functions are only for text of which that is true.
bool system_fonts_cover(std::u32string_view text);

/// The room for one line, which is at least `size` pixels high.
Size measure_in_system_fonts(std::u32string_view text, int size);

/// A grey image of that size, of how much of each pixel is ink.
Image draw_in_system_fonts(std::u32string_view text, int size);

}  // namespace dusknet
