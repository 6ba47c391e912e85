#pragma once

#include <cstdint>
#include <vector>

#include "heads/loss_parts.h"

namespace dusknet::heads {

/// YOLOv1's head, which reads a flat vector. Its `random` is about the loss.
struct DetectionHead {
    static constexpr HeadTraits traits{.section = "detection", .is_multi_scale = false, .has_label_limit = false};

    struct Decoder {
        static constexpr int objectness_entry = Entries::objectness;

        int classes = 0;
        int boxes_per_cell = 0;
        bool softmax = false;
        int side = 0;               // cells along each axis
        bool square_roots = false;  // the network predicts the root of the width and height

        static constexpr int first_class() { return Entries::first_class; }
        static constexpr bool objectness_is_logit() { return false; }
        constexpr ClassEncoding class_encoding() const {
            return softmax ? ClassEncoding::softmax : ClassEncoding::unbounded;
        }

        /// The input is three blocks: the classes of each cell, the objectness of each box, and the coordinates of each
        /// box.
        constexpr int64_t flat_index(int cell, int slot, int entry) const {
            const int64_t cells = int64_t{side} * side;
            const int64_t box = int64_t{cell} * boxes_per_cell + slot;
            if (entry >= Entries::first_class) return int64_t{cell} * classes + entry - Entries::first_class;
            if (entry == Entries::objectness) return cells * classes + box;
            return cells * (classes + boxes_per_cell) + 4 * box + entry;
        }

        template <class Math, class Value>
        static constexpr Value objectness(const Value& value) {
            return value;
        }

        template <class Math, class Value>
        static constexpr Value confidence(const Value& objectness, const auto& /*raw*/) {
            return objectness;
        }

        template <class Math, class Value>
        constexpr BasicBox<Value> box(const auto& raw, const Prior<Value>& prior) const {
            const auto extent = [&](const Value& value) { return square_roots ? value * value : value; };
            return {as_fraction(prior.column + raw(Entries::x), side), as_fraction(prior.row + raw(Entries::y), side),
                    extent(raw(Entries::width)), extent(raw(Entries::height))};
        }
    } decoder;

    SquaredLoss keys;
    bool forced = false;  // a label is assigned by its area
    bool random = false;  // for the first images, a label is assigned at random

    static ValueId read(LayerContext& layer);
    std::vector<InitialBiases> initial_biases(const Head& head) const;
    double loss(const Head& head, const LossInput& input, View delta) const;
};

}  // namespace dusknet::heads
