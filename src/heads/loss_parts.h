#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "heads/kind.h"

// What the losses share. As in Darknet, a "delta" is the negative gradient of the loss for one of the head's inputs.

namespace dusknet::heads {

/// One number each for x, y, width and height, which are also a box's first four entries.
using BoxTerms = std::array<float, 4>;

/// Which of a head's boxes is meant.
struct BoxPosition {
    int row = 0;
    int column = 0;
    int slot = 0;

    bool operator==(const BoxPosition&) const = default;
    bool operator<(const BoxPosition& other) const {
        return std::tie(row, column, slot) < std::tie(other.row, other.column, other.slot);
    }
};

inline Box box_of(const Label& label) { return {label.x, label.y, label.width, label.height}; }

/// Losses skip a label without area, whose size has no logarithm.
inline bool has_area(const Label& label) { return label.width > 0 && label.height > 0; }

/// The first box of the cell that holds the label's centre.
inline BoxPosition cell_of(const Label& label, Size grid) {
    const auto cell = [](float position, int cells) {
        return std::clamp(static_cast<int>(position * static_cast<float>(cells)), 0, cells - 1);
    };
    return {cell(label.y, grid.height), cell(label.x, grid.width)};
}

/// The cells along one axis whose centres lie strictly between two positions.
Range centres_between(float low, float high, int cells);

/// The cross-entropy of scores that should all be 0. Adds its negative gradient to `delta`, and returns its cost.
double background_loss(std::span<const float> logits, float weight, std::span<float> delta);

/// The weights of the squared errors in the losses of YOLOv1 and YOLOv2, by their names in a cfg.
struct SquaredLoss {
    float coord_scale = 1;
    float object_scale = 1;
    float noobject_scale = 1;
    float class_scale = 1;
    bool rescore = false;

    static SquaredLoss read(Keys& keys);

    /// `raw(entry)` and `delta(entry)` reach a box's entries, and `scores` is scratch for its classes. The deltas leave
    /// out the derivative of the softmax, which makes the loss a cross-entropy.
    template <class Raw, class Delta>
    void set_class_deltas(ClassEncoding encoding, const Label& label, std::span<float> scores, const Raw& raw,
                          const Delta& delta) const {
        const int classes = static_cast<int>(scores.size());
        for (int k = 0; k < classes; ++k) scores[k] = raw(Entries::first_class + k);
        if (encoding == ClassEncoding::softmax) apply_softmax(scores);
        for (int k = 0; k < classes; ++k) {
            delta(Entries::first_class + k) = class_scale * ((k == label.class_id ? 1.0F : 0.0F) - scores[k]);
        }
    }
};

/// The ways to measure how well two boxes match.
enum class IouKind { iou, giou, diou, ciou };

/// How well two boxes match: 1 at best.
float overlap(IouKind kind, const Box& a, const Box& b);

/// The direction in which `box` comes to match `target` better, as AlexeyAB's Darknet computes it. It is not quite the
/// gradient of `overlap`, but published values of `iou_normalizer` go with it.
BoxTerms overlap_ascent(IouKind kind, const Box& box, const Box& target);

/// The gradient of IoU as the left, top, right and bottom edge of `box` each move outwards.
std::array<float, 4> iou_gradient(const Box& box, const Box& target);

/// The same for CIoU. The weight of the aspect's penalty counts as a constant, as its authors have it.
std::array<float, 4> ciou_gradient(const Box& box, const Box& target);

/// From a gradient for the edges to one for the centre and the extent.
inline BoxTerms by_centre_and_extent(const std::array<float, 4>& edges) {
    const auto [left, top, right, bottom] = edges;
    return {right - left, bottom - top, (left + right) / 2, (top + bottom) / 2};
}

}  // namespace dusknet::heads
