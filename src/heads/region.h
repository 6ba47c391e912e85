#pragma once

#include <vector>

#include "heads/anchor_based.h"

namespace dusknet::heads {

/// YOLOv2's head.
struct RegionHead {
    static constexpr HeadTraits traits{.section = "region", .darknet_type = 27};

    struct Decoder : AnchorDecoder {
        bool softmax = false;
        bool drops_unlikely = false;  // classfix=-1: objectness below 0.5 counts as 0

        constexpr ClassEncoding class_encoding() const {
            return softmax ? ClassEncoding::softmax : ClassEncoding::unbounded;
        }

        template <class Math, class Value>
        constexpr Value objectness(const Value& value) const {
            const Value plain = Math::logistic(value);
            return drops_unlikely ? plain * Math::min(Math::floor(plain * 2.0F), Math::constant(1)) : plain;
        }
    } decoder;

    SquaredLoss keys;
    float thresh = 0.5F;      // a box that overlaps a label by more is not trained as background
    bool bias_match = false;  // a label is assigned by the sizes of the anchors, not of the predictions

    static ValueId read(LayerContext& layer);
    static std::vector<Setting> anchor_settings(const NewAnchors& fitted);
    std::vector<InitialBiases> initial_biases(const Head& head) const;
    double loss(const Head& head, const LossInput& input, View delta) const;
};

}  // namespace dusknet::heads
