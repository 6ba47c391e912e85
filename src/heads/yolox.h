#pragma once

#include <string>
#include <vector>

#include "heads/branches.h"
#include "heads/kind.h"

namespace dusknet::heads {

/// The head of YOLOX and YuNet. A cell predicts one box, and a scale's input is its three branches side by side.
struct YoloxHead {
    static constexpr HeadTraits traits{.section = "yolox",
                                       .no_loss_remedy = "train a network whose head is [anchor_free] or [yolo]"};

    /// A box is an offset from its cell's corner and the logarithm of its size, both in cells.
    struct Decoder {
        static constexpr int objectness_entry = Entries::objectness;

        bool geometric_mean = false;  // a score is the square root of objectness × class

        static constexpr int first_class() { return Entries::first_class; }
        static constexpr bool objectness_is_logit() { return true; }
        constexpr ClassEncoding class_encoding() const {
            return geometric_mean ? ClassEncoding::logit_of_square : ClassEncoding::logit;
        }

        template <class Math, class Value>
        constexpr Value objectness(const Value& value) const {
            return likelihood<Math>(class_encoding(), value);
        }

        template <class Math, class Value>
        static constexpr Value confidence(const Value& objectness, const auto& /*raw*/) {
            return objectness;
        }

        template <class Math, class Value>
        constexpr BasicBox<Value> box(const auto& raw, const Prior<Value>& prior) const {
            const auto [columns, rows] = prior.grid;
            return {as_fraction(prior.column + raw(Entries::x), columns),
                    as_fraction(prior.row + raw(Entries::y), rows),
                    as_fraction(Math::exp(raw(Entries::width)), columns),
                    as_fraction(Math::exp(raw(Entries::height)), rows)};
        }
    } decoder;

    static ValueId read(LayerContext& layer) {
        Keys& keys = layer.keys();
        keys.require("classes");
        const int classes = keys.integer("classes", 1, limits::channels);
        const YoloxHead kind{{keys.choice("score", {"product", "geometric_mean"}) == "geometric_mean"}};
        const std::vector<Size> grids = grids_of(layer, read_scales(layer, "boxes"));
        const std::vector<ValueId> boxes = read_branch(layer, "boxes", grids, 4, "a centre and a size");
        const std::vector<ValueId> objectness = read_branch(layer, "objectness", grids, 1, "one logit");
        const std::vector<ValueId> scores = read_scores(layer, grids, classes);
        const std::vector<Extras> extras = read_extras(layer, grids, 1, 0);

        std::vector<ValueId> raw;
        raw.reserve(grids.size());
        for (int scale = 0; scale < std::ssize(grids); ++scale) {
            raw.push_back(layer.add_head({.kind = kind,
                                          .classes = classes,
                                          .grid = grids[scale],
                                          .scores_layer = layer_of(layer.graph(), scores[scale]),
                                          .scale = scale,
                                          .extras = extras[scale]},
                                         layer.emit(Concat{}, {boxes[scale], objectness[scale], scores[scale]})));
        }
        return raw.front();
    }

    std::string fingerprint() const { return decoder.geometric_mean ? "geometric_mean" : "product"; }
};

}  // namespace dusknet::heads
