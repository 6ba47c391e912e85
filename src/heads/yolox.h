#pragma once

#include <string>
#include <vector>

#include "heads/kind.h"

namespace dusknet::heads {

/// The head of YOLOX and YuNet. A cell predicts one box, and a scale's input is its three branches side by side.
struct YoloxHead {
    static constexpr HeadTraits traits{.section = "yolox", .has_label_limit = false};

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

    float iou_normalizer = 5;
    std::vector<Size> grids;  // of every scale
    ValueId objectness_branch = 0;
    ValueId class_branch = 0;

    static ValueId read(LayerContext& layer);
    std::string fingerprint() const { return decoder.geometric_mean ? "geometric_mean" : "product"; }
    std::vector<InitialBiases> initial_biases(const Head& head) const;

    /// That of Ge et al., "YOLOX", arXiv 2107.08430, with its assignment SimOTA, over all scales of one image.
    double loss(const Head& head, const LossInput& input, View delta) const;
};

}  // namespace dusknet::heads
