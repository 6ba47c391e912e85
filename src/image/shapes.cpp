#include "image/shapes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "image/each_isa.h"
#include "image/mask.h"
#include "image/paint.h"

namespace dusknet {
namespace {

/// COCO's order is the nose, and then the left and the right eye, ear, shoulder, elbow, wrist, hip, knee and ankle.
constexpr size_t coco_keypoints = 17;

// clang-format off
constexpr std::array<std::pair<int, int>, 19> coco_skeleton{{
    {0, 1}, {0, 2}, {1, 2}, {1, 3}, {2, 4}, {3, 5}, {4, 6},  // the head
    {5, 6}, {5, 11}, {6, 12}, {11, 12},                      // the trunk
    {5, 7}, {7, 9}, {6, 8}, {8, 10},                         // the arms
    {11, 13}, {13, 15}, {12, 14}, {14, 16}}};                // the legs
// clang-format on

Colour limb_colour(int from, int to) {
    if (from == 0 || from % 2 != to % 2) return {255, 224, 64};
    return from % 2 == 1 ? Colour{64, 224, 255} : Colour{255, 128, 32};  // left, right
}

/// With round ends, so that a line of no length is a dot.
void paint_line(Image& image, Point from, Point to, double thickness, Colour colour) {
    const double along_x = double{to.x} - from.x;
    const double along_y = double{to.y} - from.y;
    if (!std::isfinite(along_x + along_y)) return;
    const double squared_length = std::max(along_x * along_x + along_y * along_y, 1e-12);
    const double reach = thickness / 2 + 0.5;
    const auto coverage = [&](int column, int row) {
        const double x = column + 0.5 - from.x;
        const double y = row + 0.5 - from.y;
        const double nearest = std::clamp((x * along_x + y * along_y) / squared_length, 0.0, 1.0);
        return std::clamp(reach - std::hypot(x - nearest * along_x, y - nearest * along_y), 0.0, 1.0);
    };
    const auto pixels_near = [&](double a, double b, int length) {
        const auto within = [&](double at) { return static_cast<int>(std::clamp<double>(at, 0, length)); };
        return Range{within(std::min(a, b) - reach), within(std::max(a, b) + reach + 1)};
    };
    const auto x_at = [&](double y, double if_level) {
        return from.x + along_x * (along_y == 0 ? if_level : std::clamp((y - from.y) / along_y, 0.0, 1.0));
    };
    const Range rows = pixels_near(from.y, to.y, image.size().height);
    for (int row = rows.begin; row < rows.end; ++row) {
        const Range columns = pixels_near(x_at(row + 0.5 - reach, 0), x_at(row + 0.5 + reach, 1), image.size().width);
        paint(image, {columns.begin, row, columns.end, row + 1}, colour, coverage);
    }
}

FOR_EACH_ISA void add_tint(const uint8_t* tint, size_t count, uint8_t* bytes) {
    constexpr int opacity = 115;  // of 256
#pragma omp simd
    for (size_t at = 0; at < count; ++at) bytes[at] = (tint[at] * opacity + bytes[at] * (256 - opacity)) >> 8;
}

}  // namespace

void paint_mask(Image& image, const Mask& mask, Colour colour) {
    const Rectangle bounds = bounds_of(mask);
    if (bounds.area() == 0) return;
    const std::vector<uint8_t> inside = pixels_within(mask, bounds);
    std::vector<uint8_t> tint(colour.size() * bounds.width());
    for (size_t at = 0; at < tint.size(); ++at) tint[at] = colour[at % colour.size()];
    for (int y = bounds.top; y < bounds.bottom; ++y) {
        const std::string_view row(
            reinterpret_cast<const char*>(&inside[size_t{1} * (y - bounds.top) * bounds.width()]), bounds.width());
        for (size_t first = row.find('\1'); first < row.size();) {
            const size_t last = std::min(row.find('\0', first), row.size());
            add_tint(tint.data(), colour.size() * (last - first),
                     image.pixel(y, bounds.left + static_cast<int>(first)));
            first = row.find('\1', last);
        }
    }
}

void paint_outline(Image& image, std::span<const Point> corners, float thickness, Colour colour) {
    for (size_t i = 0; i < corners.size(); ++i)
        paint_line(image, corners[i], corners[(i + 1) % corners.size()], thickness, colour);
}

void paint_keypoints(Image& image, std::span<const Keypoint> keypoints, float thickness, Colour colour) {
    const auto is_visible = [&](size_t index) { return keypoints[index].score >= 0.5F; };
    const auto point = [&](size_t index) { return Point{keypoints[index].x, keypoints[index].y}; };
    for (const auto& [from, to] : coco_skeleton) {
        if (keypoints.size() == coco_keypoints && is_visible(from) && is_visible(to))
            paint_line(image, point(from), point(to), thickness, limb_colour(from, to));
    }
    for (size_t index = 0; index < keypoints.size(); ++index) {
        if (!is_visible(index)) continue;
        paint_line(image, point(index), point(index), 3.0 * thickness, {255, 255, 255});
        paint_line(image, point(index), point(index), 2.0 * thickness, colour);
    }
}

}  // namespace dusknet
