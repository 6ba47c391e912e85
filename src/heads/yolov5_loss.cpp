#include "heads/yolov5_loss.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace dusknet::heads {
namespace {

/// The factor by which the label's width or height differs most from the anchor's.
float size_ratio(const Label& label, Anchor anchor) {
    const float wider = label.width / anchor.width;
    const float higher = label.height / anchor.height;
    return std::max({wider, 1 / wider, higher, 1 / higher});
}

/// The cell that holds the label's centre, and along each axis the neighbour that is nearer to it.
std::vector<BoxPosition> nearest_cells(const Label& label, Size grid) {
    const BoxPosition own = cell_of(label, grid);
    const auto neighbour = [](float position, int cells, int cell) {
        return position * static_cast<float>(cells) < static_cast<float>(cell) + 0.5F ? cell - 1 : cell + 1;
    };
    const int row = neighbour(label.y, grid.height, own.row);
    const int column = neighbour(label.x, grid.width, own.column);
    std::vector<BoxPosition> cells{own};
    if (Range{0, grid.height}.contains(row)) cells.push_back({row, own.column});
    if (Range{0, grid.width}.contains(column)) cells.push_back({own.row, column});
    return cells;
}

/// A box that several labels want goes to the one that it overlaps most.
std::map<BoxPosition, Match> match_by_size(const Predictions& boxes, std::span<const Label> labels) {
    constexpr float largest_ratio = 4;  // which is as far as the decoder can stretch an anchor
    const Head& head = boxes.head();
    std::map<BoxPosition, Match> matches;
    for (const Label& label : labels) {
        if (!has_area(label)) continue;
        for (BoxPosition at : nearest_cells(label, head.grid)) {
            for (; at.slot < head.boxes_per_cell; ++at.slot) {
                if (size_ratio(label, head.anchors[at.slot]) >= largest_ratio) continue;
                const Match match{at, iou(boxes.box(at), box_of(label)), &label};
                Match& held = matches.try_emplace(at, match).first->second;
                if (match.iou > held.iou) held = match;
            }
        }
    }
    return matches;
}

/// The entry is a probability, so its delta undoes the derivative of the logistic function before it.
double cross_entropy(const Predictions& boxes, BoxPosition at, int entry, float target, float weight) {
    const float probability = std::clamp(boxes.raw(at, entry), 1e-12F, 1 - 1e-6F);
    boxes.delta(at, entry) = weight * (target - probability) / (probability * (1 - probability));
    return -weight * ((target > 0 ? target * std::log(probability) : 0) + (1 - target) * std::log1p(-probability));
}

/// Sets the deltas of 1 - CIoU, and returns that overlap. It is measured in cells, so aspect ratios are true.
float fit_box(const Predictions& boxes, const Match& match, float scale_x_y, float weight) {
    constexpr float least = 1e-6F;  // or its aspect ratio would be 0 / 0
    const BoxPosition at = match.position;
    const auto columns = static_cast<float>(boxes.head().grid.width);
    const auto rows = static_cast<float>(boxes.head().grid.height);
    Box box = boxes.box(at).scaled(columns, rows);
    box.width = std::max(box.width, least);
    box.height = std::max(box.height, least);
    const Box target = box_of(*match.label).scaled(columns, rows);

    const Anchor anchor = boxes.head().anchors[at.slot];
    const BoxTerms ascent = by_centre_and_extent(ciou_gradient(box, target));
    const BoxTerms per_entry{scale_x_y, scale_x_y, 8 * boxes.raw(at, Entries::width) * anchor.width * columns,
                             8 * boxes.raw(at, Entries::height) * anchor.height * rows};
    for (int entry = 0; entry < Entries::objectness; ++entry)
        boxes.delta(at, entry) = weight * ascent[entry] * per_entry[entry];
    return overlap(IouKind::ciou, box, target);
}

}  // namespace

double yolov5_loss(const YoloHead& kind, const Head& head, const LossInput& input, View delta) {
    const YoloLoss& keys = kind.keys;
    const Predictions boxes(head, kind.decoder, input.raw, delta);
    const std::map<BoxPosition, Match> matches = match_by_size(boxes, input.labels);
    double cost = 0;
    boxes.for_each([&](BoxPosition at) {
        float objectness = 0;
        if (const auto found = matches.find(at); found != matches.end()) {
            const Match& match = found->second;
            const float fit = fit_box(boxes, match, kind.decoder.scale_x_y, keys.iou_normalizer);
            cost += keys.iou_normalizer * (1 - fit);
            objectness = std::max(fit, 0.0F);
            for (int k = 0; k < head.classes; ++k) {
                cost += cross_entropy(boxes, at, Entries::first_class + k, k == match.label->class_id ? 1 : 0,
                                      keys.cls_normalizer);
            }
        }
        cost += cross_entropy(boxes, at, Entries::objectness, objectness, keys.obj_normalizer);
    });
    return cost;
}

}  // namespace dusknet::heads
