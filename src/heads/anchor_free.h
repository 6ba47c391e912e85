#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heads/kind.h"

namespace dusknet::heads {

/// The keys that shape the loss of an [anchor_free] head, by their names in a cfg. A label is assigned the `top_cells`
/// with the highest alignment metric, which is score^`score_power` · IoU^`iou_power`.
struct TaskAlignedLoss {
    int top_cells = 10;
    float score_power = 0.5F;
    float iou_power = 6;
    float iou_normalizer = 7.5F;
    float cls_normalizer = 0.5F;
    float dfl_normalizer = 1.5F;
    bool one_to_one = false;  // only a label's best cell learns to score it, so that no NMS is needed
};

/// A cell, in the table of the joined scales, that is to predict a label.
struct AssignedCell {
    Prior<float> prior;
    int64_t offset = 0;  // of its first channel
    const Label* label = nullptr;
    float iou = 0;         // of its present box
    double metric = 0;     // how well its score and its box already agree with the label
    float score = 0;       // the one that it should give the label's class, and the weight of its box in the loss
    bool is_best = false;  // of its label's cells
};

/// YOLOv8's head. Each scale has a branch for the boxes and one for the classes, whose outputs side by side are the
/// input of that scale's `Head`. The section lists those branches, or adds them to each of its `layers`.
struct AnchorFreeHead {
    static constexpr HeadTraits traits{.section = "anchor_free", .keeps_adam_rate = true};

    /// A cell has `bins` logits for the distance, in cells, from its origin to each side of its box. With one bin,
    /// it has the distance itself.
    struct Decoder {
        static constexpr int sides = 4;  // left, top, right, bottom

        int bins = 0;
        float origin = 0.5F;   // within the cell, along both axes
        float grid_width = 1;  // in inputs: more than 1 where the last cells overhang
        float grid_height = 1;

        constexpr int first_class() const { return sides * bins; }

        template <class Math, class Value>
        constexpr BasicBox<Value> box(const auto& raw, const Prior<Value>& prior) const {
            return box_around(prior, distances<Math, Value>(raw));
        }

        template <class Math, class Value>
        constexpr std::array<Value, sides> distances(const auto& raw) const {
            if (bins == 1) return {raw(0), raw(1), raw(2), raw(3)};
            return mean_bins<Math, sides>(raw, 0, bins);
        }

        template <class Value>
        constexpr BasicBox<Value> box_around(const Prior<Value>& prior,
                                             const std::array<Value, sides>& distances) const {
            const auto& [left, top, right, bottom] = distances;
            const auto [columns, rows] = prior.grid;
            const BasicBox<Value> box{as_fraction(prior.column + (right - left + 2 * origin) * 0.5F, columns),
                                      as_fraction(prior.row + (bottom - top + 2 * origin) * 0.5F, rows),
                                      as_fraction(left + right, columns), as_fraction(top + bottom, rows)};
            if (grid_width == 1 && grid_height == 1) return box;
            return {box.x * grid_width, box.y * grid_height, box.width * grid_width, box.height * grid_height};
        }
    } decoder;

    TaskAlignedLoss keys;
    std::vector<Size> grids;      // of every scale
    int least_class_filters = 0;  // the class branch is wider if there are many classes
    Range class_arrays;           // its parameters, if it is the section's own
    ValueId box_branch = 0;
    ValueId class_branch = 0;

    static ValueId read(LayerContext& layer);
    std::string fingerprint() const;
    void check_trainable(Keys& section, const Section* previous) const;
    void resize_for_classes(const Head& head, int classes, std::span<ParameterSpec> arrays) const;
    std::vector<InitialBiases> initial_biases(const Head& head) const;
    double loss(const Head& head, const LossInput& input, View delta) const;

    /// Task-aligned assignment (Feng et al., "TOOD", arXiv 2108.07755), over all scales of one image. Each label takes
    /// the best cells among those inside it, and a cell that several take goes to the one that it overlaps most. The
    /// result is in the order of the cells.
    std::vector<AssignedCell> assign(const Head& head, std::span<const float> raw, std::span<const Label> labels) const;
};

}  // namespace dusknet::heads
