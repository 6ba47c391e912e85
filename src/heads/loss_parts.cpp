#include "heads/loss_parts.h"

#include <cmath>
#include <numbers>

namespace dusknet::heads {
namespace {

constexpr float aspect_weight = 4 / (std::numbers::pi_v<float> * std::numbers::pi_v<float>);

/// How a box and its target lie along one axis.
struct Axis {
    float length;  // of the box
    float gap;     // from its centre to the target's
    float shared;  // negative if they are apart
    float hull;
    std::array<float, 2> inside{};   // for the box's low and high edge: 1 if it bounds the shared part, else 0
    std::array<float, 2> outside{};  // the same for the hull

    Axis(float centre, float extent, float target_centre, float target_extent)
        : length(extent), gap(target_centre - centre) {
        const float low = centre - extent / 2;
        const float high = centre + extent / 2;
        const float target_low = target_centre - target_extent / 2;
        const float target_high = target_centre + target_extent / 2;
        shared = std::min(high, target_high) - std::max(low, target_low);
        hull = std::max(high, target_high) - std::min(low, target_low);
        inside = {static_cast<float>(low > target_low), static_cast<float>(high < target_high)};
        outside = {static_cast<float>(low < target_low), static_cast<float>(high > target_high)};
    }
};

struct Pair {
    Axis x;
    Axis y;
    float areas;  // of both boxes

    Pair(const Box& box, const Box& target)
        : x(box.x, box.width, target.x, target.width),
          y(box.y, box.height, target.y, target.height),
          areas(box.area() + target.area()) {}

    bool apart() const { return x.shared <= 0 || y.shared <= 0; }
    float shared() const { return x.shared * y.shared; }  // Darknet does not clamp it in its gradients
    float united() const { return areas - shared(); }
    float hull() const { return x.hull * y.hull; }
    float squared_distance() const { return x.gap * x.gap + y.gap * y.gap; }
    float squared_diagonal() const { return x.hull * x.hull + y.hull * y.hull; }
};

/// CIoU's penalty for a difference in shape is `alpha * penalty`.
struct Aspect {
    float angle;
    float penalty;
    float alpha;

    Aspect(const Box& box, const Box& target, float iou)
        : angle(std::atan(target.width / target.height) - std::atan(box.width / box.height)),
          penalty(aspect_weight * angle * angle),
          alpha(penalty / (1 - iou + penalty + 1e-6F)) {}
};

/// The gradient of IoU or GIoU as one edge moves outwards.
float edge_ascent(IouKind kind, const Pair& pair, const Axis& along, const Axis& across, int edge) {
    const float united = pair.united();
    const float more_shared = across.shared * along.inside[edge];
    const float more_united = across.length - more_shared;
    const float of_iou = united > 0 ? (united * more_shared - pair.shared() * more_united) / (united * united) : 0;
    if (kind != IouKind::giou) return of_iou;
    const float hull = pair.hull();
    const float of_hull = (hull * more_united - united * across.hull * along.outside[edge]) / (hull * hull);
    return pair.apart() ? of_hull : of_iou + of_hull;
}

/// For the centre and for the extent.
std::array<float, 2> axis_ascent(IouKind kind, const Pair& pair, const Axis& along, const Axis& across) {
    const bool by_distance = kind == IouKind::diou || kind == IouKind::ciou;
    float centre = 0;
    float extent = 0;
    if (!by_distance || !pair.apart()) {
        const float low = edge_ascent(kind, pair, along, across, 0);
        const float high = edge_ascent(kind, pair, along, across, 1);
        centre = high - low;
        extent = high + low;  // as in Darknet: twice the true derivative
    }
    if (by_distance) {
        const float diagonal = pair.squared_diagonal();
        const float pull = along.hull * pair.squared_distance() / (diagonal * diagonal);
        centre +=
            2 * along.gap / diagonal - 2 * pull * (along.outside[1] - along.outside[0]);  // a true derivative would add
        extent += pull * (along.outside[1] + along.outside[0]);
    }
    return {centre, extent};
}

}  // namespace

SquaredLoss SquaredLoss::read(Keys& keys) {
    return {.coord_scale = keys.real_within("coord_scale", 1, 0),
            .object_scale = keys.real_within("object_scale", 1, 0),
            .noobject_scale = keys.real_within("noobject_scale", 1, 0),
            .class_scale = keys.real_within("class_scale", 1, 0),
            .rescore = keys.flag("rescore")};
}

Range centres_between(float low, float high, int cells) {
    const auto count = static_cast<float>(cells);
    const auto within = [&](float cell) { return static_cast<int>(std::clamp(cell, 0.0F, count)); };
    return {within(std::floor(low * count + 0.5F)), within(std::ceil(high * count - 0.5F))};
}

double background_loss(std::span<const float> logits, float weight, std::span<float> delta) {
    float cost = 0;
    for (size_t k = 0; k < logits.size(); ++k) {
        const float odds = std::exp(-std::abs(logits[k]));  // of the less likely answer
        delta[k] -= weight * (logits[k] > 0 ? 1 : odds) / (1 + odds);
        cost += std::max(logits[k], 0.0F) + std::log1p(odds);
    }
    return weight * cost;
}

float overlap(IouKind kind, const Box& a, const Box& b) {
    const float plain = iou(a, b);
    if (kind == IouKind::iou) return plain;
    const Pair pair(a, b);
    if (kind == IouKind::giou) return plain - 1 + (pair.apart() ? pair.areas : pair.united()) / pair.hull();
    const float distance = pair.squared_distance() / pair.squared_diagonal();
    if (kind == IouKind::diou) return plain - std::pow(distance, 0.6F);
    const Aspect aspect(a, b, plain);
    return plain - distance - aspect.alpha * aspect.penalty;
}

BoxTerms overlap_ascent(IouKind kind, const Box& box, const Box& target) {
    const Pair pair(box, target);
    auto [x, width] = axis_ascent(kind, pair, pair.x, pair.y);
    auto [y, height] = axis_ascent(kind, pair, pair.y, pair.x);
    if (kind == IouKind::ciou) {
        const Aspect aspect(box, target, pair.shared() / pair.united());
        const float turn =
            2 * aspect_weight * aspect.alpha * aspect.angle;  // a true derivative would divide by w² + h²
        width += turn * box.height;
        height -= turn * box.width;
    }
    return {x, y, width, height};
}

std::array<float, 4> iou_gradient(const Box& box, const Box& target) {
    const Pair pair(box, target);
    if (pair.apart()) return {};
    return {edge_ascent(IouKind::iou, pair, pair.x, pair.y, 0), edge_ascent(IouKind::iou, pair, pair.y, pair.x, 0),
            edge_ascent(IouKind::iou, pair, pair.x, pair.y, 1), edge_ascent(IouKind::iou, pair, pair.y, pair.x, 1)};
}

std::array<float, 4> ciou_gradient(const Box& box, const Box& target) {
    const Pair pair(box, target);
    const Aspect aspect(box, target, iou(box, target));
    const float turn =
        2 * aspect_weight * aspect.alpha * aspect.angle / (box.width * box.width + box.height * box.height);
    const float diagonal = pair.squared_diagonal();
    const auto of_edge = [&](const Axis& along, const Axis& across, int edge, float of_aspect) {
        const float of_iou = pair.apart() ? 0 : edge_ascent(IouKind::iou, pair, along, across, edge);
        const float nearer = (edge == 0 ? -along.gap : along.gap) / diagonal;
        const float wider_hull = 2 * along.hull * along.outside[edge] * pair.squared_distance() / (diagonal * diagonal);
        return of_iou + nearer + wider_hull + of_aspect;
    };
    return {of_edge(pair.x, pair.y, 0, turn * box.height), of_edge(pair.y, pair.x, 0, -turn * box.width),
            of_edge(pair.x, pair.y, 1, turn * box.height), of_edge(pair.y, pair.x, 1, -turn * box.width)};
}

}  // namespace dusknet::heads
