#include "image/annotate.h"

#include <array>
#include <cmath>
#include <vector>

#include "image/text.h"

namespace dusknet {
namespace {

constexpr size_t max_captions = 200;  // more would bury the picture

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
    std::u32string text;
    int size = 0;
    Rectangle plate;

    int margin_x() const { return size / 4; }
    int margin_y() const { return size / 8; }
};

/// A caption at the origin that fits in `room` pixels, by smaller letters or else by a shorter name.
Caption fit_caption(const Font& font, const Annotation& annotation, int size, int room) {
    constexpr size_t longest_name = 120;
    std::u32string name = code_points(annotation.name).substr(0, longest_name);
    const std::u32string score = U' ' + code_points(annotation.score);
    Caption caption{name + score, size};
    const auto width = [&] { return font.width(caption.text, caption.size) + 2 * caption.margin_x(); };
    while (width() > room && caption.size > std::max(Style::smallest_text, size * 2 / 3)) --caption.size;
    while (width() > room && name.size() > 1) {
        name.pop_back();
        caption.text.assign(name).append(U"…").append(score);
    }
    caption.plate = {0, 0, width(), caption.size + 2 * caption.margin_y()};
    return caption;
}

/// The place on the frame's edge where `plate` covers least of the earlier captions: above its left corner if free.
Rectangle place_plate(Rectangle plate, Rectangle frame, int line, Size image, std::span<const Caption> earlier) {
    const int above = frame.top - plate.height() + line;
    const std::array tops{above < 0 ? frame.top : above, frame.top, frame.bottom - line, frame.bottom - plate.height()};
    Rectangle best;
    int64_t least_covered = INT64_MAX;
    for (const int top : tops) {
        for (const int left : {frame.left, frame.right - plate.width()}) {
            const Rectangle place = plate.moved(std::max(std::min(left, image.width - plate.width()), 0),
                                                std::max(std::min(top, image.height - plate.height()), 0));
            int64_t covered = 0;
            for (const Caption& other : earlier) covered += place.within(other.plate).area();
            if (covered < least_covered) {
                best = place;
                least_covered = covered;
            }
        }
    }
    return best;
}

}  // namespace

void annotate(Image& image, std::span<const Annotation> annotations) {
    const Style style(image.size());
    const Font font;
    std::vector<Caption> captions;
    for (const Annotation& annotation : annotations.first(std::min(annotations.size(), max_captions))) {
        Caption caption = fit_caption(font, annotation, style.text, image.size().width);
        caption.plate = place_plate(caption.plate, annotation.frame, style.line, image.size(), captions);
        captions.push_back(std::move(caption));
    }
    for (size_t i = annotations.size(); i-- > 0;) {
        paint_frame(image, annotations[i].frame, style.radius, style.line, annotations[i].colour);
    }
    for (size_t i = captions.size(); i-- > 0;) {
        const Caption& caption = captions[i];
        paint_plate(image, caption.plate, style.radius, annotations[i].colour);
        font.draw(image, caption.text, caption.size, caption.plate.left + caption.margin_x(),
                  caption.plate.top + caption.margin_y(), text_colour_on(annotations[i].colour));
    }
}

}  // namespace dusknet
