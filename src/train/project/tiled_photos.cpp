#include "train/project/tiled_photos.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/percentile.h"
#include "core/random.h"
#include "image/tiles.h"

namespace dusknet {
namespace {

constexpr double least_visible = 0.3;  // of an object, for its piece to be labelled
constexpr double nearly_whole = 0.9;   // likewise, for a tile to hold it
constexpr double large_piece = 0.25;   // of a tile: such a piece is labelled however large the object is

double area_of(const Outline& box) { return std::max(box.width(), 0.0) * std::max(box.height(), 0.0); }

/// In fractions of the tile, and not clipped.
Outline seen_from(Rectangle tile, const Outline& box, Size image) {
    const auto x = [&](double at) { return (at * image.width - tile.left) / tile.width(); };
    const auto y = [&](double at) { return (at * image.height - tile.top) / tile.height(); };
    return {box.class_id, x(box.left), y(box.top), x(box.right), y(box.bottom), box.kind};
}

Outline clipped(Outline box) {
    for (double* edge : {&box.left, &box.top, &box.right, &box.bottom}) *edge = std::clamp(*edge, 0.0, 1.0);
    return box;
}

void add_tiles(const Photo& photo, int side, std::vector<Photo>& tiles) {
    const std::vector<Rectangle> places = tiles_of(photo.size, {side, side});
    if (places.size() == 1) return tiles.push_back(photo);

    std::vector<bool> is_held(photo.outlines.size());
    std::vector<Photo> empty;
    const size_t before = tiles.size();
    for (const Rectangle place : places) {
        Photo tile{.file = photo.file, .size = {place.width(), place.height()}, .subset = photo.subset, .tile = place};
        // One that shows only slivers or crowds has no label, and yet is no background.
        bool is_empty = std::ranges::none_of(
            photo.ignored, [&](const Outline& box) { return area_of(clipped(seen_from(place, box, photo.size))) > 0; });
        for (size_t i = 0; i < photo.outlines.size(); ++i) {
            const Outline whole = seen_from(place, photo.outlines[i], photo.size);
            const Outline piece = clipped(whole);
            if (area_of(piece) == 0) continue;
            is_empty = false;
            if (area_of(piece) >= nearly_whole * area_of(whole)) is_held[i] = true;
            if (area_of(piece) >= std::min(least_visible * area_of(whole), large_piece)) tile.outlines.push_back(piece);
        }
        if (is_empty || !tile.outlines.empty()) (is_empty ? empty : tiles).push_back(std::move(tile));
    }

    // Enough empty ones to teach what the rest of a photo looks like, but not so many that training sees little else.
    const int wanted = photo.outlines.empty() ? 8 : std::max(2, static_cast<int>(tiles.size() - before) / 2);
    Random random(photo.identity);
    for (int i = 0, count = static_cast<int>(empty.size()); i < std::min(wanted, count); ++i) {
        std::swap(empty[i], empty[random.between(i, count - 1)]);
        tiles.push_back(std::move(empty[i]));
    }
    if (std::ranges::count(is_held, false) > 0) tiles.push_back(photo);
}

}  // namespace

int tile_side_for(const Collection& collection, int input_side) {
    constexpr double legible_pixels = 24;  // for all but the smallest fifth of the boxes
    constexpr int step = 32;
    std::vector<double> box_sides;
    int longest_side = 0;
    for (const Photo& photo : collection.photos) {
        longest_side = std::max({longest_side, photo.size.width, photo.size.height});
        for (const Outline& box : photo.outlines)
            box_sides.push_back(std::sqrt(area_of(box) * photo.size.width * photo.size.height));
    }
    const double wanted = std::min(input_side * percentile_of(box_sides, 20) / legible_pixels, longest_side / 2.0);
    return std::max({step, input_side, static_cast<int>(wanted) / step * step});
}

Collection cut_into_tiles(const Collection& collection, int side) {
    Collection tiles{.names = collection.names};
    for (const Photo& photo : collection.photos) {
        if (photo.subset == Subset::train) add_tiles(photo, side, tiles.photos);
    }
    return tiles;
}

}  // namespace dusknet
