#include "evaluate/thumbnail.h"

#include <algorithm>
#include <cmath>

#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "image/tiles.h"

namespace dusknet {
namespace {

std::string small_jpeg(Image image, int longest_side) {
    const auto [width, height] = image.size();
    const int factor = std::min({divide_up(std::max(width, height), longest_side), width, height});
    image = shrunk(std::move(image), factor);
    // A strip that is only a few pixels thick cannot shrink far enough.
    const Rectangle kept = Rectangle::covering(image.size()).within({0, 0, longest_side, longest_side});
    return encode_jpeg(cropped(image, kept));
}

/// A square round the boxes, moved into the image.
Rectangle surroundings(const ReportedBox& a, const ReportedBox& b, Size image) {
    constexpr float least_side = 96;
    const float left = std::min(a.left, b.left);
    const float top = std::min(a.top, b.top);
    const float width = std::max(a.right, b.right) - left;
    const float height = std::max(a.bottom, b.bottom) - top;
    const float side = std::max(least_side, 1.8F * std::max(width, height));
    const auto place = [&](float centre, int extent) {
        const float length = std::min(side, static_cast<float>(extent));
        const auto begin = static_cast<int>(std::clamp(centre - length / 2, 0.0F, static_cast<float>(extent) - length));
        return Range{begin, begin + static_cast<int>(length)};
    };
    const Range columns = place(left + width / 2, image.width);
    const Range rows = place(top + height / 2, image.height);
    return {columns.begin, rows.begin, columns.end, rows.end};
}

}  // namespace

std::optional<Thumbnail> thumbnail_of(const ImageMistakes& image) try {
    constexpr int side = 720;
    return Thumbnail{small_jpeg(load_image(image.file), side), Rectangle::covering({image.width, image.height})};
} catch (const Error&) {
    return std::nullopt;
}

std::optional<Thumbnail> thumbnail_of(const SuspectLabel& suspect) try {
    constexpr int side = 320;
    const ReportedBox box = suspect.label ? *suspect.label : suspect.detection.value();
    const Image image = load_image(suspect.file);
    const Rectangle region = surroundings(box, suspect.detection.value_or(box), image.size());
    return Thumbnail{small_jpeg(cropped(image, region), side), region};
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace dusknet
