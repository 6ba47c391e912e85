#include "detect/oriented_nms.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "detect/box_index.h"

namespace dusknet {
namespace {

struct Covariance {
    double xx = 0;
    double xy = 0;
    double yy = 0;

    double determinant() const { return std::max(xx * yy - xy * xy, 0.0); }
};

/// That of a point drawn evenly from the box.
Covariance covariance_of(const OrientedBox& box) {
    const Vector2<double> u{box.across.x, box.across.y};
    const Vector2<double> v{box.down.x, box.down.y};
    return {(u.x * u.x + v.x * v.x) / 12, (u.x * u.y + v.x * v.y) / 12, (u.y * u.y + v.y * v.y) / 12};
}

}  // namespace

float probabilistic_iou(const OrientedBox& a, const OrientedBox& b) {
    const Covariance first = covariance_of(a);
    const Covariance second = covariance_of(b);
    const Covariance mean{(first.xx + second.xx) / 2, (first.xy + second.xy) / 2, (first.yy + second.yy) / 2};
    const double determinant = mean.determinant();
    if (determinant == 0) return 0;
    const double x = a.centre.x - b.centre.x;
    const double y = a.centre.y - b.centre.y;
    const double squared_distance = (mean.yy * x * x - 2 * mean.xy * x * y + mean.xx * y * y) / determinant;
    const double likeness = std::sqrt(std::sqrt(first.determinant() * second.determinant()) / determinant);
    const double bhattacharyya_coefficient = likeness * std::exp(-squared_distance / 8);
    return static_cast<float>(1 - std::sqrt(std::max(1 - bhattacharyya_coefficient, 0.0)));
}

std::vector<Detection> suppress_overlaps(std::vector<Detection> detections, const NmsOptions& options,
                                         const OrientedBoxes& boxes) {
    BoxIndex index;
    std::vector<OrientedBox> shapes;
    std::vector<Detection> survivors;
    for_each_ranked_group(detections, options.agnostic, [&](std::span<const Detection> ranked) {
        index.assign(ranked);
        shapes.clear();
        for (const Detection& detection : ranked) shapes.push_back(boxes.at(detection.box_id));
        for (int rank = 0; rank < std::ssize(ranked); ++rank) {
            bool survives = true;
            index.for_each_overlapping(ranked[rank].box, 0, [&](int other) {
                if (survives && other < rank)
                    survives = !(probabilistic_iou(shapes[rank], shapes[other]) > options.max_overlap);
            });
            if (survives) survivors.push_back(ranked[rank]);
        }
    });
    sort_by_rank(survivors);
    return survivors;
}

}  // namespace dusknet
