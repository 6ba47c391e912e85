#pragma once

#include <stb_truetype.h>

#include <string>
#include <string_view>

#include "image/colour.h"
#include "image/image.h"

namespace dusknet {

/// Each byte that is not valid UTF-8 becomes U+FFFD.
std::u32string code_points(std::string_view utf8);

/// DejaVu Sans Bold, which is built into the program. Text that it lacks a letter of, or that needs shaping, is set in
/// the system's fonts. A `size` is the height of a line in pixels, which some scripts exceed.
class Font {
public:
    Font();

    /// Whether each character has a glyph, here or on the system.
    bool can_draw(std::u32string_view text) const;

    Size measure(std::u32string_view text, int size) const;

    /// Antialiased, on a colour image. The line's top left corner is at (`left`, `top`).
    void draw(Image& image, std::u32string_view text, int size, int left, int top, Colour colour) const;

private:
    bool is_enough_for(std::u32string_view text) const;

    /// Calls `place(glyph, x)` for each character, and returns where the pen ends.
    template <class Place>
    float set(std::u32string_view text, float scale, const Place& place) const;

    float scale_for(int size) const;

    stbtt_fontinfo font_{};
};

}  // namespace dusknet
