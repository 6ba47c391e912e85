#pragma once

#include <string>
#include <utility>
#include <vector>

#include "heads/yolo.h"

namespace dusknet::heads {

/// [yolo] with an uncertainty after each of a box's four coordinates. It has no loss.
struct GaussianYoloHead {
    static constexpr HeadTraits traits{.section = "Gaussian_yolo",
                                       .darknet_type = 29,
                                       .no_loss_remedy = "use [yolo], with 4 filters fewer for each anchor before it"};

    struct Decoder : AnchorDecoder {
        static constexpr int objectness_entry = 8;

        float to_centre = 0;  // from the point that is predicted, in widths and heights of the box

        static constexpr int first_class() { return 9; }

        template <class Math, class Value>
        static constexpr Value confidence(const Value& objectness, const auto& raw) {
            const auto uncertainty = [&](int coordinate) { return Math::logistic(raw(2 * coordinate + 1)); };
            const Value sum = uncertainty(0) + uncertainty(1) + uncertainty(2) + uncertainty(3);
            return objectness * (sum * -0.25F + 1.0F);
        }

        template <class Math, class Value>
        constexpr BasicBox<Value> box(const auto& raw, const Prior<Value>& prior) const {
            BasicBox<Value> found = AnchorDecoder::box<Math>([&](int entry) { return raw(2 * entry); }, prior);
            if (to_centre == 0) return found;
            return {found.x + found.width * to_centre, found.y + found.height * to_centre, found.width, found.height};
        }
    } decoder;

    static ValueId read(LayerContext& layer) {
        const std::string_view point = layer.keys().choice("yolo_point", {"center", "left_top", "right_bottom"});
        Head head;
        Decoder decoder{YoloHead::read_keys(layer, head, Decoder::first_class()).decoder};
        if (point == "left_top") decoder.to_centre = 0.5F;
        if (point == "right_bottom") decoder.to_centre = -0.5F;
        head.kind = GaussianYoloHead{decoder};
        return add_head(layer, std::move(head));
    }

    std::string fingerprint() const { return decoder.fingerprint(); }
    static std::vector<Setting> anchor_settings(const NewAnchors& fitted) { return YoloHead::anchor_settings(fitted); }

    std::vector<InitialBiases> initial_biases(const Head& head) const {
        return anchor_biases(head, decoder, least_for_cross_entropy);
    }
};

}  // namespace dusknet::heads
