#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/shape.h"

namespace dusknet {

/// An index into a graph's values.
using ValueId = int;

/// How non-maximum suppression measures overlap: IoU, less (d² / c²)^beta if `penalises_distance`.
struct OverlapRule {
    bool penalises_distance = false;
    float beta = 0.6F;
};

/// A box's prior size, as a fraction of the network's input.
struct Anchor {
    float width = 0;
    float height = 0;
};

/// The size that a head asks of the layer before it, which sets it with `key`.
struct FeederSize {
    std::string_view key;
    int64_t repeats = 1;
    std::string_view unit;  // what is repeated, for messages
    int others = 0;         // the values of one unit that are not class scores

    int64_t for_classes(int64_t classes) const { return repeats * (classes + others); }
};

/// A box's mask is where the sum of the prototypes, weighted by the box's coefficients, is above 0.
struct MaskBranch {
    ValueId coefficients = 0;
    ValueId prototypes = 0;
};

/// A keypoint lies raw × `scale` + `offset` cells from its cell's corner.
struct KeypointBranch {
    ValueId input = 0;
    int count = 0;   // of one box
    int values = 0;  // of one keypoint: x, y and perhaps the logit of its score
    float scale = 0;
    float offset = 0;
};

struct AngleBranch {
    ValueId input = 0;
    bool is_logit = false;  // else it is in radians
    float origin = 0;       // the point in a cell, from 0 to 1 along both axes, about which the cell's box turns
};

/// What a head predicts besides boxes and scores. Each branch is a tensor of its own, on the head's grid.
struct Extras {
    std::optional<MaskBranch> masks;
    std::optional<KeypointBranch> keypoints;
    std::optional<AngleBranch> angles;

    bool any() const { return masks || keypoints || angles; }

    /// Calls `visit` with each tensor's id, which it may change.
    template <class Visit>
    void for_each_tensor(const Visit& visit) {
        if (masks) visit(masks->coefficients);
        if (masks) visit(masks->prototypes);
        if (keypoints) visit(keypoints->input);
        if (angles) visit(angles->input);
    }
};

/// What a head's section leaves in the graph. The fields here are those of any head, and heads/heads.h asks the rest of
/// its kind.
struct Head {
    std::any kind;  // one of those in heads/registry.h, which few sources need to see
    int classes = 0;
    Size grid;
    int boxes_per_cell = 1;
    std::vector<Anchor> anchors;       // none, or one for each box of a cell
    std::optional<FeederSize> feeder;  // none if the section has branches, its own or listed ones
    std::optional<int> scores_layer;   // the listed branch that has a filter for each class
    std::optional<int> scale;          // its place, if the section leaves a head for each of its scales
    Extras extras;
    OverlapRule overlap;
    bool outputs_its_input = false;  // only then may a later layer read it
    int layer = 0;
    ValueId input = 0;

    int64_t boxes() const { return int64_t{grid.width} * grid.height * boxes_per_cell; }
};

}  // namespace dusknet
