#include "image/system_fonts.h"

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "core/error.h"
#include "core/fork.h"
#include "core/shared_library.h"
#include "image/image_view.h"

namespace dusknet {
namespace {

struct PangoBounds {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;
};

/// Declared here, with `void*` for each object, because Pango's headers would add some thirty packages to every build.
struct Pango {
    static constexpr int units_per_pixel = 1024;
    static constexpr int alpha_only = 2;  // CAIRO_FORMAT_A8

    SharedLibrary library{"libpangocairo-1.0.so.0", "", ""};

    template <class Function>
    struct Call {
        Function* function;
        Call(const SharedLibrary& from, const char* name) : function(from.find<Function>(name)) {}
        auto operator()(auto... arguments) const { return function(arguments...); }
    };

    Call<void*()> new_font_map{library, "pango_cairo_font_map_new"};
    Call<void*(void*)> new_context{library, "pango_font_map_create_context"};
    Call<void*(void*)> new_layout{library, "pango_layout_new"};
    Call<void*(const char*)> new_font{library, "pango_font_description_from_string"};
    Call<void(void*, double)> set_font_size{library, "pango_font_description_set_absolute_size"};
    Call<void(void*, const void*)> set_font{library, "pango_layout_set_font_description"};
    Call<void(void*, int)> set_one_line{library, "pango_layout_set_single_paragraph_mode"};
    Call<void(void*, const char*, int)> set_text{library, "pango_layout_set_text"};
    Call<int(void*)> unknown_glyphs{library, "pango_layout_get_unknown_glyphs_count"};
    Call<void(void*, PangoBounds*, PangoBounds*)> bounds{library, "pango_layout_get_pixel_extents"};
    Call<void(void*, void*)> show{library, "pango_cairo_show_layout"};
    Call<void*(uint8_t*, int, int, int, int)> new_surface{library, "cairo_image_surface_create_for_data"};
    Call<void(void*)> free_surface{library, "cairo_surface_destroy"};
    Call<void*(void*)> new_pen{library, "cairo_create"};
    Call<void(void*, double, double)> move_pen{library, "cairo_move_to"};
    Call<void(void*)> free_pen{library, "cairo_destroy"};
    Call<char*(const char32_t*, long, long*, long*, void**)> to_utf8{library, "g_ucs4_to_utf8"};
    Call<void(void*)> free{library, "g_free"};
};

/// A line of text, laid out. There is one at a time, since Pango's objects are not for several threads.
class ShapedLine {
public:
    ShapedLine(std::u32string_view text, int size) : size_(size) {
        if (generation != fork_generation()) {  // a font map has a thread, which a forked child lacks
            layout = pango_.new_layout(pango_.new_context(pango_.new_font_map()));
            pango_.set_one_line(layout, 1);
            font = pango_.new_font("Sans");
            generation = fork_generation();
        }
        constexpr int least_legible = 14;  // the strokes of a Chinese character run together below this
        pango_.set_font_size(font, std::max(size, least_legible) * Pango::units_per_pixel);
        pango_.set_font(layout, font);
        char* const utf8 = pango_.to_utf8(text.data(), std::ssize(text), nullptr, nullptr, nullptr);
        pango_.set_text(layout, utf8, -1);
        pango_.free(utf8);
        pango_.bounds(layout, &ink_, nullptr);
    }

    bool is_covered() const { return pango_.unknown_glyphs(layout) == 0; }
    Size size() const { return {std::max(ink_.width, 1), std::max(ink_.height, size_)}; }

    Image draw() const {
        const Size room = size();
        Image rows({(room.width + 3) / 4 * 4, room.height}, 1);  // cairo's rows are whole words
        void* const surface =
            pango_.new_surface(rows.pixel(0, 0), Pango::alpha_only, room.width, room.height, rows.size().width);
        void* const pen = pango_.new_pen(surface);
        const int margin = (room.height - ink_.height) / 2;
        pango_.move_pen(pen, -ink_.x, margin - ink_.y);
        pango_.show(pen, layout);
        pango_.free_pen(pen);
        pango_.free_surface(surface);
        return ImageView(rows.pixel(0, 0), room, 1, rows.row_bytes(), false).copy(1);
    }

private:
    static inline std::mutex mutex;
    static inline int generation = -1;
    static inline void* layout = nullptr;  // kept for good, with the fonts that it has opened
    static inline void* font = nullptr;

    const Pango& pango_ = loaded<Pango>();
    ForkDelay delay_;
    std::scoped_lock<std::mutex> lock_{mutex};
    int size_;
    PangoBounds ink_;
};

}  // namespace

bool has_system_fonts() {
    try {
        loaded<Pango>();
        return true;
    } catch (const Error&) {
        return false;
    }
}

bool system_fonts_cover(std::u32string_view text) { return has_system_fonts() && ShapedLine(text, 0).is_covered(); }

Size measure_in_system_fonts(std::u32string_view text, int size) { return ShapedLine(text, size).size(); }

Image draw_in_system_fonts(std::u32string_view text, int size) { return ShapedLine(text, size).draw(); }

}  // namespace dusknet
