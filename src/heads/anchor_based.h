#pragma once

#include <span>
#include <string>
#include <vector>

#include "heads/loss_parts.h"

// What the heads with anchors share: those of YOLOv2 and later.

namespace dusknet::heads {

/// A box is an offset within its cell, and a multiple of its anchor.
struct AnchorDecoder {
    static constexpr int objectness_entry = Entries::objectness;

    float scale_x_y = 1;
    bool new_coords = false;  // the entries are from 0 to 1, and not logits

    static constexpr int first_class() { return Entries::first_class; }
    constexpr bool objectness_is_logit() const { return !new_coords; }
    constexpr ClassEncoding class_encoding() const {
        return new_coords ? ClassEncoding::probability : ClassEncoding::logit;
    }

    template <class Math, class Value>
    constexpr Value probability(const Value& value) const {
        return new_coords ? value : Math::logistic(value);
    }

    template <class Math, class Value>
    constexpr Value objectness(const Value& value) const {
        return probability<Math>(value);
    }

    template <class Math, class Value>
    static constexpr Value confidence(const Value& objectness, const auto& /*raw*/) {
        return objectness;
    }

    /// The centre of a box within its cell.
    template <class Math, class Value>
    constexpr Value offset(const Value& value) const {
        return probability<Math>(value) * scale_x_y - (scale_x_y - 1) / 2;
    }

    template <class Math, class Value>
    constexpr BasicBox<Value> box(const auto& raw, const Prior<Value>& prior) const {
        const auto factor = [&](const Value& value) { return new_coords ? value * value * 4.0F : Math::exp(value); };
        return {as_fraction(prior.column + offset<Math>(raw(Entries::x)), prior.grid.width),
                as_fraction(prior.row + offset<Math>(raw(Entries::y)), prior.grid.height),
                factor(raw(Entries::width)) * prior.anchor_width, factor(raw(Entries::height)) * prior.anchor_height};
    }

    std::string fingerprint() const;
};

/// The anchors that a section lists, and the place among them of each that its head uses.
struct AnchorList {
    std::vector<Anchor> all;
    std::vector<int> mask;
};

/// How a section writes its anchors.
enum class AnchorUnit {
    pixels,  // of the network's input, whatever size that has. A `mask` may pick among them
    cells
};

/// Gives `head` its classes, grid, anchors and feeder. A box has `first_class` entries before its classes.
AnchorList read_anchor_head(LayerContext& layer, Head& head, AnchorUnit unit, int first_class);

/// Where a loss is a squared error, a probability that starts nearer to 0 has hardly any gradient.
constexpr float least_for_squared_error = 0.03F;
constexpr float least_for_cross_entropy = 0.001F;

/// A couple of objects in the image, of any class, each the size of its anchor. No probability is below `least`.
template <class Decoder>
std::vector<InitialBiases> anchor_biases(const Head& head, const Decoder& decoder, float least) {
    const float objectness = std::clamp(2.0F / static_cast<float>(head.boxes()), least, 0.1F);
    const float share = std::clamp(1.0F / static_cast<float>(head.classes), least, 0.9F);
    const bool logits = decoder.objectness_is_logit();

    std::vector<float> biases(channel_of(decoder, head.classes, head.boxes_per_cell, 0),
                              decoder.class_encoding() == ClassEncoding::logit ? logit(share) : share);
    for (int slot = 0; slot < head.boxes_per_cell; ++slot) {
        const auto first = biases.begin() + channel_of(decoder, head.classes, slot, 0);
        std::fill_n(first, Decoder::objectness_entry, logits ? 0 : 0.5F);
        first[Decoder::objectness_entry] = logits ? logit(objectness) : objectness;
    }
    return {{head.input, biases}};
}

/// A prediction, and the label that it overlaps most.
struct Match {
    BoxPosition position;
    float iou = 0;
    const Label* label = nullptr;
};

/// One image's input to a head, and its delta, box by box.
class Predictions {
public:
    Predictions(const Head& head, AnchorDecoder decoder, ConstView raw, View delta)
        : head_(head), decoder_(decoder), raw_(raw), delta_(delta) {}

    const Head& head() const { return head_; }

    float raw(BoxPosition at, int entry) const { return raw_.at(channel(at, entry), at.row, at.column); }
    float& delta(BoxPosition at, int entry) const { return delta_.at(channel(at, entry), at.row, at.column); }
    float probability(BoxPosition at, int entry) const { return decoder_.probability<ScalarMath>(raw(at, entry)); }
    float objectness(BoxPosition at) const { return probability(at, Entries::objectness); }
    float offset(BoxPosition at, int entry) const { return decoder_.offset<ScalarMath>(raw(at, entry)); }
    Box box(BoxPosition at) const;

    /// How far the offsets in the cell, and the raw width and height, are from those that would give `target`.
    BoxTerms errors(BoxPosition at, const Box& target) const;

    /// The predictions whose IoU with some label is above `threshold`, in the order of their positions.
    std::vector<Match> matches(std::span<const Label> labels, float threshold) const;

    template <class Visit>
    void for_each(const Visit& visit) const {
        for_each_in({0, head_.grid.height}, {0, head_.grid.width}, {0, head_.boxes_per_cell}, visit);
    }

private:
    template <class Visit>
    static void for_each_in(Range rows, Range columns, Range slots, const Visit& visit) {
        for (int row = rows.begin; row < rows.end; ++row) {
            for (int column = columns.begin; column < columns.end; ++column) {
                for (int slot = slots.begin; slot < slots.end; ++slot) visit(BoxPosition{row, column, slot});
            }
        }
    }

    int channel(BoxPosition at, int entry) const { return channel_of(decoder_, head_.classes, at.slot, entry); }
    float raw_extent(float extent, float anchor) const;
    void add_matches(const Label& label, float threshold, std::vector<Match>& found) const;

    const Head& head_;
    AnchorDecoder decoder_;
    ConstView raw_;
    View delta_;
};

}  // namespace dusknet::heads
