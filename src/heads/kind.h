#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/box.h"
#include "graph/activation.h"
#include "heads/heads.h"
#include "layers/context.h"

/// A kind of head is a struct, listed in registry.h, with these members:
///
///     static constexpr HeadTraits traits
///     static ValueId read(LayerContext&)    reads the section's keys, and calls `add_head`
///     decoder                               plain data that can go to a GPU
///
/// It may have any of these too. heads.h describes them.
///
///     loss, check_trainable, initial_biases, anchor_settings, fingerprint
///     resize_for_classes                    if the section has convolutions of its own
///
/// A section that lists earlier layers as its branches, or has masks, keypoints or angles, reads them with branches.h.
///
/// A decoder is written once, for one box (ScalarMath) and for all boxes at once (the export's symbolic tensors). The
/// numbers of a box are its entries, and `raw(entry)` reads one. The class scores come last.
///
///     first_class()
///     box<Math>(raw, prior)                 in fractions of the network's input
///     flat_index(cell, slot, entry)         only if a cell's channels are not its boxes, one after the other
///
/// With no more than that, a score is the logistic of a class's entry. A decoder with an objectness has more:
///
///     objectness_entry, objectness_is_logit(), class_encoding()
///     objectness<Math>(value)               from the value of that entry
///     confidence<Math>(objectness, raw)     the factor that all of a box's scores share
namespace dusknet::heads {

/// Checks the size of the layer before the head, and records the head with that layer as its input.
ValueId add_head(LayerContext& layer, Head head);

/// One image, as a loss sees it.
struct LossInput {
    ConstView raw;
    std::span<const Label> labels;  // the ground truth
    int64_t seen = 0;
};

/// The arguments of `anchor_settings`.
struct NewAnchors {
    const Head& head;
    std::span<const Anchor> all;
    Range own;
    Size input;
};

/// Where each number lies among the entries of a box, in Darknet's heads.
struct Entries {
    static constexpr int x = 0;
    static constexpr int y = 1;
    static constexpr int width = 2;
    static constexpr int height = 3;
    static constexpr int objectness = 4;
    static constexpr int first_class = 5;
};

/// The cell and the anchor to which a box's entries are relative.
template <class Value>
struct Prior {
    Size grid;
    Value column{};
    Value row{};
    Value anchor_width{};
    Value anchor_height{};
};

/// Cells count row by row.
constexpr Prior<float> prior_of(Size grid, int cell, Anchor anchor = {}) {
    const int row = cell / grid.width;
    return {grid, static_cast<float>(cell % grid.width), static_cast<float>(row), anchor.width, anchor.height};
}

/// From cells to a fraction of the input.
template <class Value>
constexpr Value as_fraction(const Value& length, int cells) {
    return length * (1.0F / static_cast<float>(cells));
}

enum class ClassEncoding {
    logit,
    logit_of_square,  // as the objectness then is, so that a score is the geometric mean of two logistics
    softmax,          // logits of one distribution over the classes
    probability,      // already from 0 to 1
    unbounded         // a score can exceed its objectness, so no box can be passed over
};

template <class Decoder>
constexpr bool has_objectness = requires {
    Decoder::objectness_entry;
};

template <class Decoder>
constexpr bool has_flat_input = requires {
    &Decoder::flat_index;
};

/// The channel that holds `entry` of each cell's box number `slot`, unless the input is flat.
constexpr int channel_of(const auto& decoder, int classes, int slot, int entry) {
    return slot * (decoder.first_class() + classes) + entry;
}

/// What multiplies a box's confidence, from a class's entry. Any softmax comes before this.
template <class Math>
constexpr typename Math::Value likelihood(ClassEncoding encoding, const typename Math::Value& value) {
    using std::sqrt;
    if (encoding == ClassEncoding::logit_of_square) return sqrt(Math::logistic(value));
    return encoding == ClassEncoding::logit ? Math::logistic(value) : value;
}

/// For each of `count` runs of `bins` logits from the entry `first` on, the mean bin, weighted by a softmax.
template <class Math, int count, class Raw>
constexpr std::array<typename Math::Value, count> mean_bins(const Raw& raw, int first, int bins) {
    std::array<typename Math::Value, count> means{};
    if constexpr (requires { &Raw::mean_bins; }) {  // the export has a form of its own, which runtimes have kernels for
        raw.mean_bins(first, bins, means);
    } else {
        for (int run = 0; run < count; ++run, first += bins) {
            float largest = raw(first);
            for (int bin = 1; bin < bins; ++bin) largest = Math::max(largest, raw(first + bin));
            float sum = 0;
            float moment = 0;
            for (int bin = 0; bin < bins; ++bin) {
                const float weight = Math::exp(raw(first + bin) - largest);
                sum += weight;
                moment += weight * static_cast<float>(bin);
            }
            means[run] = moment / sum;
        }
    }
    return means;
}

inline float logit(float probability) { return std::log(probability / (1 - probability)); }

inline void apply_softmax(std::span<float> values) {
    const float largest = *std::ranges::max_element(values);
    float sum = 0;
    for (float& value : values) sum += value = std::exp(value - largest);
    for (float& value : values) value /= sum;
}

}  // namespace dusknet::heads
