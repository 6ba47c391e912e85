#include "image/tiles.h"

#include <algorithm>

namespace dusknet {
namespace {

std::vector<Range> tiles_along(int extent, int side) {
    if (extent <= side) return {{0, extent}};
    const int steps = divide_up(extent - side, side - side / 5);
    std::vector<Range> spans;
    for (int step = 0; step <= steps; ++step) {
        const auto begin = static_cast<int>(int64_t{extent - side} * step / steps);
        spans.push_back({begin, begin + side});
    }
    return spans;
}

}  // namespace

std::vector<Rectangle> tiles_of(Size image, Size tile) {
    const std::vector<Range> across = tiles_along(image.width, tile.width);
    std::vector<Rectangle> tiles;
    for (const Range rows : tiles_along(image.height, tile.height)) {
        for (const Range columns : across) tiles.push_back({columns.begin, rows.begin, columns.end, rows.end});
    }
    return tiles;
}

Image cropped(const Image& image, Rectangle region) {
    Image part({region.width(), region.height()}, image.channels());
    for (int y = 0; y < region.height(); ++y)
        std::copy_n(image.pixel(region.top + y, region.left), part.row_bytes(), part.pixel(y, 0));
    return part;
}

}  // namespace dusknet
