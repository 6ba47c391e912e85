#include "runtime/stitching.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "image/mask.h"

namespace dusknet {
namespace {

constexpr float same_object_iou = 0.5F;
constexpr float border_share = 0.01F;   // of a window's side: a box that ends this near to a border may go on beyond it
constexpr float credible_share = 0.3F;  // of a score: a sighting with less does not change the object's shape
constexpr float piece_weight = 0.5F;    // of the score of a piece whose rest no window has found

Box box_between(float left, float top, float right, float bottom) {
    return {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
}

/// In pixels.
Box part_within(const Object& object, Rectangle view) {
    const auto x = [&](float at) { return std::clamp<float>(at, view.left, view.right); };
    const auto y = [&](float at) { return std::clamp<float>(at, view.top, view.bottom); };
    return box_between(x(object.left), y(object.top), x(object.right), y(object.bottom));
}

void move_to_image(Object& object, Rectangle window, Size image) {
    const auto left = static_cast<float>(window.left);
    const auto top = static_cast<float>(window.top);
    const auto move = [&](float& x, float& y) {
        x += left;
        y += top;
    };
    move(object.left, object.top);
    move(object.right, object.bottom);
    for (Keypoint& keypoint : object.keypoints) move(keypoint.x, keypoint.y);
    for (Point& corner : object.corners) move(corner.x, corner.y);
    if (object.mask) object.mask = placed(*object.mask, window.left, window.top, image);
}

/// The box with the direction of `corners` that also holds `more`.
std::vector<Point> enclosing_corners(const std::vector<Point>& corners, std::vector<Point> more) {
    const float angle = std::atan2(corners[1].y - corners[0].y, corners[1].x - corners[0].x);
    const float cos = std::cos(angle);
    const float sin = std::sin(angle);
    more.insert(more.end(), corners.begin(), corners.end());
    for (Point& point : more) point = {point.x * cos + point.y * sin, point.y * cos - point.x * sin};
    const auto [left, right] = std::ranges::minmax(more, {}, &Point::x);
    const auto [top, bottom] = std::ranges::minmax(more, {}, &Point::y);
    const auto turned = [&](float x, float y) { return Point{x * cos - y * sin, x * sin + y * cos}; };
    return {turned(left.x, top.y), turned(right.x, top.y), turned(right.x, bottom.y), turned(left.x, bottom.y)};
}

void join_pieces(Object& object, const Object& piece) {
    object.left = std::min(object.left, piece.left);
    object.top = std::min(object.top, piece.top);
    object.right = std::max(object.right, piece.right);
    object.bottom = std::max(object.bottom, piece.bottom);
    if (object.mask && piece.mask) object.mask = united(*object.mask, *piece.mask);
    for (size_t i = 0; i < object.keypoints.size(); ++i) {
        if (piece.keypoints[i].score > object.keypoints[i].score) object.keypoints[i] = piece.keypoints[i];
    }
    if (!object.corners.empty()) object.corners = enclosing_corners(object.corners, piece.corners);
}

/// Gives an object its box in fractions of the image, and one with corners the edges round them.
void settle_box(Object& object, Size image) {
    const auto width = static_cast<float>(image.width);
    const auto height = static_cast<float>(image.height);
    if (!object.corners.empty()) {
        const auto [left, right] = std::ranges::minmax(object.corners, {}, &Point::x);
        const auto [top, bottom] = std::ranges::minmax(object.corners, {}, &Point::y);
        object.left = std::clamp(left.x, 0.0F, width);
        object.top = std::clamp(top.y, 0.0F, height);
        object.right = std::clamp(right.x, 0.0F, width);
        object.bottom = std::clamp(bottom.y, 0.0F, height);
    }
    const Box box = box_between(object.left, object.top, object.right, object.bottom).scaled(1 / width, 1 / height);
    object.box = {box.x, box.y, box.width, box.height};
}

}  // namespace

void Stitcher::add(Rectangle window, std::vector<Object> objects) {
    for (Object& object : objects) {
        move_to_image(object, window, image_);
        sightings_.push_back({std::move(object), window, static_cast<int>(windows_.size())});
    }
    windows_.push_back(window);
}

bool Stitcher::is_cut(const Sighting& sighting) const {
    const auto& [object, view, window, is_of_pieces] = sighting;
    const float margin =
        1 + border_share * static_cast<float>(std::max(windows_[window].width(), windows_[window].height()));
    const auto reaches = [&](float edge, int border, int of_image) {
        return border != of_image && std::abs(edge - static_cast<float>(border)) < margin;
    };
    return reaches(object.left, view.left, 0) || reaches(object.top, view.top, 0) ||
           reaches(object.right, view.right, image_.width) || reaches(object.bottom, view.bottom, image_.height);
}

/// A piece takes its shape from a sighting of the whole, or else grows by another piece. It keeps its class and score.
void Stitcher::absorb(Sighting& sighting, Sighting other) const {
    Object& object = sighting.object;
    if (!sighting.is_of_pieces && !is_cut(sighting)) return;
    if (other.object.score < credible_share * object.score) return;
    if (is_cut(other)) {
        join_pieces(object, other.object);
        sighting.is_of_pieces = true;
        const Rectangle view = sighting.view;
        sighting.view = {std::min(view.left, other.view.left), std::min(view.top, other.view.top),
                         std::max(view.right, other.view.right), std::max(view.bottom, other.view.bottom)};
        return;
    }
    other.object.class_id = object.class_id;
    other.object.score = object.score;
    other.object.raw_score = object.raw_score;
    sighting = std::move(other);
}

Box Stitcher::place_of(const Sighting& sighting) const {
    return part_within(sighting.object, Rectangle::covering(image_))
        .scaled(1 / static_cast<float>(image_.width), 1 / static_cast<float>(image_.height));
}

void Stitcher::absorb_all(Sighting& sighting, const BoxIndex& index, bool agnostic) {
    const int own_window = sighting.window;  // in which NMS has had its say
    const auto is_same = [&](const Sighting& other) {
        if (other.window == own_window || (!agnostic && other.object.class_id != sighting.object.class_id))
            return false;
        const Rectangle both = sighting.view.within(other.view);
        return both.area() > 0 &&
               iou(part_within(sighting.object, both), part_within(other.object, both)) > same_object_iou;
    };
    // An object that has grown may meet further pieces.
    for (bool has_grown = true; has_grown;) {
        const Box before = place_of(sighting);
        std::vector<int> near;
        index.for_each_overlapping(before, 0, [&](int other) {
            if (is_taken_[other] == 0 && is_same(sightings_[other])) near.push_back(other);
        });
        std::ranges::sort(near);
        for (const int other : near) {
            if (!is_same(sightings_[other])) continue;
            is_taken_[other] = 1;
            absorb(sighting, std::move(sightings_[other]));
        }
        has_grown = place_of(sighting).area() > before.area();
    }
}

std::vector<Object> Stitcher::finish(const Request& request) && {
    std::vector<Object> objects;
    if (windows_.size() == 1) {
        for (Sighting& sighting : sightings_) objects.push_back(std::move(sighting.object));
        return objects;
    }
    std::ranges::stable_sort(sightings_, std::greater(), [](const Sighting& each) { return each.object.raw_score; });

    struct Place {
        Box box;
    };
    std::vector<Place> places;
    for (const Sighting& sighting : sightings_) places.push_back({place_of(sighting)});
    BoxIndex index;
    index.assign<Place>(places);

    is_taken_.resize(sightings_.size());
    std::map<std::pair<int, int>, int> box_ids;  // by window, and by the id there
    for (size_t best = 0; best < sightings_.size(); ++best) {
        if (std::exchange(is_taken_[best], 1) != 0) continue;
        Sighting sighting = std::move(sightings_[best]);
        absorb_all(sighting, index, request.agnostic);

        Object& object = sighting.object;
        if (is_cut(sighting)) {
            object.raw_score = object.score *= piece_weight;
            if (object.score <= request.threshold) continue;
        }
        object.box_id =
            box_ids.try_emplace({sighting.window, object.box_id}, static_cast<int>(box_ids.size())).first->second;
        settle_box(object, image_);
        objects.push_back(std::move(object));
    }
    std::ranges::stable_sort(objects, std::greater(), &Object::raw_score);
    return objects;
}

}  // namespace dusknet
