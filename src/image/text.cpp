#include "image/text.h"

#include <cmath>
#include <locale>
#include <vector>

#include "image/paint.h"

asm(".pushsection .rodata\n"
    "dusknet_font: .incbin \"" DUSKNET_FONT
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char dusknet_font[];  // NOLINT(modernize-avoid-c-arrays)

namespace dusknet {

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

int Font::width(std::u32string_view text, int size) const {
    return static_cast<int>(std::ceil(set(text, scale_for(size), [](int /*glyph*/, float /*x*/) {})));
}

void Font::draw(Image& image, std::u32string_view text, int size, int left, int top, Colour colour) const {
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
        ink = ink.moved(column, baseline);
        paint(image, ink, colour,
              [&](int x, int y) { return static_cast<float>(mask[(y - ink.top) * ink.width() + x - ink.left]) / 255; });
    });
}

}  // namespace dusknet
