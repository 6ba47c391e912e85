#include "image/annotate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "image/shapes.h"
#include "image/system_fonts.h"
#include "image/text.h"

namespace dusknet {
namespace {

/// Lengths in pixels, chosen so that a picture looks the same at any resolution once it fills a screen.
struct Style {
    static constexpr int smallest_text = 9;

    int text;
    int line;
    int radius;

    explicit Style(Size image) {
        const double extent = std::sqrt(static_cast<double>(image.width) * image.height);
        text = std::max(static_cast<int>(extent / 38), extent < 200 ? 10 : 12);
        line = std::max(static_cast<int>(std::lround(extent / 280)), 1);
        radius = line * 3 / 2 + 1;
    }
};

struct Caption {
    std::u32string name;
    std::u32string score;  // set apart, so that it keeps its place after a name that runs from right to left
    int size = 0;
    Colour colour{};
    Rectangle plate;

    int margin_x() const { return size / 4; }
    int margin_y() const { return size / 8; }
};

/// As much of a name as is ever drawn, on one line.
std::u32string caption_text(std::string_view name) {
    constexpr size_t longest_name = 120;
    std::u32string text = code_points(name).substr(0, longest_name);
    std::ranges::replace_if(
        text, [](char32_t character) { return character < U' '; }, U' ');
    return text;
}

/// A caption at the origin that fits in `room` pixels, by smaller letters or else by a shorter name.
Caption fit_caption(const Font& font, const Annotation& annotation, int size, int room) {
    std::u32string name = caption_text(annotation.name);
    if (!font.can_draw(name)) name = annotation.class_id < 0 ? U"?" : code_points(std::to_string(annotation.class_id));
    Caption caption{name, annotation.score.empty() ? U"" : U' ' + code_points(annotation.score), size,
                    annotation.colour};
    const auto measure = [&] {
        const Size text = font.measure(caption.name, caption.size);
        caption.plate = {0, 0, text.width + font.measure(caption.score, caption.size).width + 2 * caption.margin_x(),
                         text.height + 2 * caption.margin_y()};
    };
    const int smallest = std::max(Style::smallest_text, size * 2 / 3);
    for (measure(); caption.plate.width() > room && caption.size > smallest; measure()) --caption.size;
    for (; caption.plate.width() > room && name.size() > 1; measure()) {
        // Half of the likely excess at a time, since shaping is slow.
        const size_t excess = name.size() * (caption.plate.width() - room) / caption.plate.width();
        name.resize(name.size() - std::max<size_t>(excess / 2, 1));
        caption.name = name + U'…';
    }
    return caption;
}

void draw_caption(Image& image, const Font& font, const Caption& caption) {
    const Rectangle& plate = caption.plate;
    const Colour colour = text_colour_on(caption.colour);
    font.draw(image, caption.name, caption.size, plate.left + caption.margin_x(), plate.top + caption.margin_y(),
              colour);
    font.draw(image, caption.score, caption.size,
              plate.right - caption.margin_x() - font.measure(caption.score, caption.size).width,
              plate.top + (plate.height() - caption.size) / 2, colour);
}

/// Where on the frame's edge a plate can go, the best first.
std::vector<Rectangle> places_for(Rectangle plate, Rectangle frame, int line, Size image) {
    const int above = frame.top - plate.height() + line;
    const int below = frame.bottom - line;
    const bool is_roomy = frame.height() > 3 * plate.height();  // else a caption inside would hide the object
    const std::array tops{above < 0 ? frame.top : above, is_roomy ? frame.top : below, below,
                          frame.bottom - plate.height()};
    std::vector<Rectangle> places;
    for (const int top : tops) {
        for (const int left : {frame.left, frame.right - plate.width()}) {
            places.push_back(plate.moved(std::max(std::min(left, image.width - plate.width()), 0),
                                         std::max(std::min(top, image.height - plate.height()), 0)));
        }
    }
    return places;
}

/// The best of `places` that leaves the earlier captions and the objects visible. The first caption of a colour may
/// hide an object, since it says what that colour means.
std::optional<Rectangle> choose_place(std::vector<Rectangle> places, const Caption& caption,
                                      std::span<const Caption> earlier, std::span<const Annotation> objects) {
    std::erase_if(places, [&](Rectangle place) {
        return std::ranges::any_of(earlier, [&](const Caption& other) {
            return place.inset(caption.margin_y()).within(other.plate.inset(other.margin_y())).area() > 0;
        });
    });
    for (const Rectangle place : places) {
        const auto is_hidden = [&](const Annotation& object) {
            return place.within(object.frame).area() > object.frame.area() / 4;
        };
        if (std::ranges::none_of(objects, is_hidden)) return place;
    }
    const bool is_first = std::ranges::find(earlier, caption.colour, &Caption::colour) == earlier.end();
    return is_first && !places.empty() ? std::optional(places.front()) : std::nullopt;
}

/// The frame, or the highest corner of an outline, since its frame's corners may be far from it.
Rectangle caption_anchor(const Annotation& annotation) {
    const Rectangle frame = annotation.frame;
    if (annotation.corners.empty()) return frame;
    const float x = std::ranges::min_element(annotation.corners, {}, &Point::y)->x;
    const auto left = static_cast<int>(std::clamp<double>(x, frame.left, frame.right));
    return {left, frame.top, left, frame.top};
}

void paint_shapes(Image& image, const Annotation& annotation, const Style& style) {
    const auto line = static_cast<float>(style.line);
    if (annotation.corners.empty()) paint_frame(image, annotation.frame, style.radius, style.line, annotation.colour);
    paint_outline(image, annotation.corners, line, annotation.colour);
    // Thinner on a small object, which the dots would otherwise hide.
    const float extent = std::sqrt(static_cast<float>(annotation.frame.area()));
    paint_keypoints(image, annotation.keypoints, std::min(line, std::max(extent / 40, 0.75F)), annotation.colour);
}

std::vector<Caption> lay_out_captions(const Font& font, const Style& style, Size image,
                                      std::span<const Annotation> annotations) {
    constexpr size_t most_captions = 200;  // each is compared with every other
    annotations = annotations.first(std::min(annotations.size(), most_captions));
    std::vector<Caption> captions;
    int64_t spare_area = Rectangle::covering(image).area() / 4;
    for (const Annotation& annotation : annotations) {
        if (spare_area < 0) break;
        Caption caption = fit_caption(font, annotation, style.text, image.width);
        const std::optional<Rectangle> place = choose_place(
            places_for(caption.plate, caption_anchor(annotation), style.line, image), caption, captions, annotations);
        if (!place) continue;
        caption.plate = *place;
        spare_area -= place->area();
        captions.push_back(std::move(caption));
    }
    return captions;
}

}  // namespace

void annotate(Image& image, std::span<const Annotation> annotations) {
    const Style style(image.size());
    for (size_t i = annotations.size(); i-- > 0;) {
        if (annotations[i].mask != nullptr) paint_mask(image, *annotations[i].mask, annotations[i].colour);
    }
    for (size_t i = annotations.size(); i-- > 0;) paint_shapes(image, annotations[i], style);
    const Font font;
    const std::vector<Caption> captions = lay_out_captions(font, style, image.size(), annotations);
    // All plates first: their margins may overlap.
    for (const Caption& caption : captions) paint_plate(image, caption.plate, style.radius, caption.colour);
    for (const Caption& caption : captions) draw_caption(image, font, caption);
}

std::optional<Diagnostic> note_on_fonts(std::span<const std::string> names) {
    const Font font;
    const auto lacking =
        std::ranges::find_if(names, [&](const std::string& name) { return !font.can_draw(caption_text(name)); });
    if (lacking == names.end()) return std::nullopt;
    const std::string outcome = fmt::format("pictures show the class number for names such as '{}'", *lacking);
    Diagnostic note;
    note.problem = outcome + (has_system_fonts() ? ", which no installed font covers" : ", which need Pango");
    note.remedy =
        has_system_fonts()
            ? "install one (on Debian and Ubuntu, fonts-noto-core, or fonts-noto-cjk for Chinese, Japanese and Korean)"
            : "install it and a font for them (on Debian and Ubuntu, libpangocairo-1.0-0 and fonts-noto)";
    return note;
}

}  // namespace dusknet
