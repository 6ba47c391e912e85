#include "image/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <locale>
#include <utility>
#include <vector>

#include "image/paint.h"
#include "image/system_fonts.h"

asm(".pushsection .rodata\n"
    "dusknet_font: .incbin \"" DUSKNET_FONT
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char dusknet_font[];  // NOLINT(modernize-avoid-c-arrays)

namespace dusknet {
namespace {

/// Whether a character may join its neighbours, change places with them, or run from right to left.
bool needs_shaping(char32_t character) {
    constexpr auto blocks = std::to_array<std::pair<char32_t, char32_t>>({
        {0x0590, 0x109F},  // from Hebrew and Arabic, through the scripts of India, to Myanmar
        {0x200C, 0x200F},  // joiners and marks of direction
        {0x202A, 0x202E},
        {0xFB1D, 0xFDFF},  // forms of Hebrew and Arabic letters
        {0xFE70, 0xFEFC},
    });
    return std::ranges::any_of(blocks,
                               [&](auto block) { return block.first <= character && character <= block.second; });
}

void paint_mask(Image& image, const uint8_t* mask, ptrdiff_t stride, Rectangle place, Colour colour) {
    paint(image, place, colour,
          [&](int x, int y) { return static_cast<float>(mask[(y - place.top) * stride + x - place.left]) / 255; });
}

}  // namespace

std::u32string code_points(std::string_view utf8) {
    const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    const std::u8string bytes(utf8.begin(), utf8.end());
    const char8_t* const end = bytes.data() + bytes.size();
    std::u32string text(bytes.size(), U'\uFFFD');
    char32_t* out = text.data();
    std::mbstate_t state{};
    for (const char8_t* in = bytes.data();
         decoder.in(state, in, end, in, out, text.data() + text.size(), out) != std::codecvt_base::ok; ++in) {
        ++out;
    }
    text.resize(out - text.data());
    return text;
}

Font::Font() { stbtt_InitFont(&font_, dusknet_font, 0); }

float Font::scale_for(int size) const { return stbtt_ScaleForPixelHeight(&font_, static_cast<float>(size)); }

template <class Place>
float Font::set(std::u32string_view text, float scale, const Place& place) const {
    int pen = 0;
    for (const char32_t character : text) {
        const int glyph = stbtt_FindGlyphIndex(&font_, static_cast<int>(character));
        place(glyph, static_cast<float>(pen) * scale);
        int advance = 0;
        stbtt_GetGlyphHMetrics(&font_, glyph, &advance, nullptr);
        pen += advance;
    }
    return static_cast<float>(pen) * scale;
}

bool Font::is_enough_for(std::u32string_view text) const {
    return std::ranges::all_of(text, [&](char32_t character) {
        return !needs_shaping(character) && stbtt_FindGlyphIndex(&font_, static_cast<int>(character)) != 0;
    });
}

bool Font::can_draw(std::u32string_view text) const { return is_enough_for(text) || system_fonts_cover(text); }

Size Font::measure(std::u32string_view text, int size) const {
    if (!is_enough_for(text)) return measure_in_system_fonts(text, size);
    return {static_cast<int>(std::ceil(set(text, scale_for(size), [](int /*glyph*/, float /*x*/) {}))), size};
}

void Font::draw(Image& image, std::u32string_view text, int size, int left, int top, Colour colour) const {
    if (!is_enough_for(text)) {
        const Image line = draw_in_system_fonts(text, size);
        return paint_mask(image, line.pixel(0, 0), line.row_bytes(), Rectangle::covering(line.size()).moved(left, top),
                          colour);
    }
    const float scale = scale_for(size);
    int ascent = 0;
    stbtt_GetFontVMetrics(&font_, &ascent, nullptr, nullptr);
    const int baseline = top + static_cast<int>(std::lround(static_cast<float>(ascent) * scale));
    std::vector<uint8_t> mask;
    set(text, scale, [&](int glyph, float pen) {
        const int column = left + static_cast<int>(pen);
        const float shift = pen - std::floor(pen);
        Rectangle ink;
        stbtt_GetGlyphBitmapBoxSubpixel(&font_, glyph, scale, scale, shift, 0, &ink.left, &ink.top, &ink.right,
                                        &ink.bottom);
        mask.resize(ink.area());
        stbtt_MakeGlyphBitmapSubpixel(&font_, mask.data(), ink.width(), ink.height(), ink.width(), scale, scale, shift,
                                      0, glyph);
        paint_mask(image, mask.data(), ink.width(), ink.moved(column, baseline), colour);
    });
}

}  // namespace dusknet
