#include "detect/boxes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "heads/registry.h"

namespace dusknet {
namespace {

using heads::ClassEncoding;

constexpr float no_limit = -std::numeric_limits<float>::infinity();

/// A logit below this cannot give more than `probability`. It errs low, since the exact test follows.
float logit_floor(float probability) {
    const float safe = std::min(probability, 1.0F) * 0.999F;
    return safe > 0 ? heads::logit(safe) : no_limit;
}

float largest_of(const float* values, int count, ptrdiff_t stride) {
    using Floats [[gnu::vector_size(16)]] = float;
    const auto larger = [](auto a, auto b) { return a > b ? a : b; };
    Floats even = Floats{} + no_limit;
    Floats odd = even;
    int i = 0;
    for (; stride == 1 && i + 8 <= count; i += 8) {
        std::array<Floats, 2> next{};
        std::memcpy(next.data(), values + i, sizeof next);
        even = larger(next[0], even);
        odd = larger(next[1], odd);
    }
    even = larger(even, odd);
    float largest = larger(larger(even[0], even[1]), larger(even[2], even[3]));
    for (; i < count; ++i) largest = larger(values[i * stride], largest);
    return largest;
}

/// Reads the entries of one box.
template <class Decoder>
auto entries_of(const Decoder& decoder, int classes, const ConstView& tensor, int cell, int slot) {
    return [&decoder, &tensor, classes, cell, slot](int entry) -> const float& {
        if constexpr (heads::has_flat_input<Decoder>) return tensor.flat(decoder.flat_index(cell, slot, entry));
        const int channel = heads::channel_of(decoder, classes, slot, entry);
        return tensor.data[cell * tensor.pixel_stride + channel * tensor.channel_stride];
    };
}

/// The raw value by which most boxes are passed over: the objectness, or else that of the best class.
template <class Decoder, class Raw>
float gate_of(const Decoder& decoder, const Raw& raw, int classes, ptrdiff_t channel_stride) {
    static_assert(heads::has_objectness<Decoder> || !heads::has_flat_input<Decoder>, "classes must be channels");
    if constexpr (heads::has_objectness<Decoder>) return raw(Decoder::objectness_entry);
    return largest_of(&raw(decoder.first_class()), classes, channel_stride);
}

template <class Decoder>
float score_bound(const Decoder& decoder, float gate) {
    if constexpr (heads::has_objectness<Decoder>) {
        if (decoder.class_encoding() == ClassEncoding::unbounded) return -no_limit;
        return decoder.template objectness<ScalarMath>(gate);
    }
    return ScalarMath::logistic(gate);
}

/// Gathers the detections of one head after another.
class BoxFinder {
public:
    /// If `raises_threshold`, each find becomes the score to beat.
    BoxFinder(float threshold, Scoring scoring, bool raises_threshold)
        : threshold_(threshold), scoring_(scoring), raises_threshold_(raises_threshold) {}

    std::vector<Detection> find(std::span<const HeadOutput> outputs) && {
        for (const HeadOutput& output : outputs) {
            heads::visit(*output.head, [&](const auto& kind) { scan(output, kind.decoder); });
            first_box_id_ += static_cast<int>(output.head->boxes());
        }
        return std::move(found_);
    }

private:
    template <class Decoder>
    void scan(const HeadOutput& output, const Decoder decoder) {
        const Head& head = *output.head;
        const ConstView tensor = output.tensor;
        const std::vector<int>* const cells = output.cells;
        const int count = cells != nullptr ? static_cast<int>(cells->size()) : head.grid.width * head.grid.height;
        float floor = gate_floor(decoder);
        for (int index = 0; index < count; ++index) {
            const int cell = cells != nullptr ? (*cells)[index] : index;
            for (int slot = 0; slot < head.boxes_per_cell; ++slot) {
                const auto raw = entries_of(decoder, head.classes, tensor, cell, slot);
                const float gate = gate_of(decoder, raw, head.classes, tensor.channel_stride);
                if (gate < floor) continue;

                box_id_ = first_box_id_ + cell * head.boxes_per_cell + slot;
                const auto decode = [&] {
                    const Anchor anchor = head.anchors.empty() ? Anchor{} : head.anchors[slot];
                    return decoder.template box<ScalarMath>(raw, heads::prior_of(head.grid, cell, anchor));
                };
                if constexpr (heads::has_objectness<Decoder>) {
                    examine(decoder, head.classes, raw, decode);
                } else {
                    examine_logits(decoder.first_class(), head.classes, raw, decode, gate, floor);
                }
                if (raises_threshold_) floor = gate_floor(decoder);
            }
        }
    }

    template <class Decoder>
    float gate_floor(const Decoder& decoder) const {
        if constexpr (heads::has_objectness<Decoder>) {
            if (decoder.class_encoding() == ClassEncoding::unbounded) return no_limit;
            if (!decoder.objectness_is_logit()) return threshold_;
            if (decoder.class_encoding() == ClassEncoding::logit_of_square)
                return logit_floor(threshold_ * std::abs(threshold_));
        }
        return logit_floor(threshold_);
    }

    template <class Decoder, class Raw, class Decode>
    void examine(const Decoder& decoder, int classes, const Raw& raw, const Decode& decode) {
        const float objectness = decoder.template objectness<ScalarMath>(raw(Decoder::objectness_entry));
        std::optional<Box> box;
        if (scoring_ == Scoring::by_objectness) return offer(0, objectness, box, decode);

        const ClassEncoding encoding = decoder.class_encoding();
        classes_.resize(classes);
        for (int k = 0; k < classes; ++k) classes_[k] = raw(decoder.first_class() + k);
        if (encoding == ClassEncoding::softmax) heads::apply_softmax(classes_);
        const float confidence = decoder.template confidence<ScalarMath>(objectness, raw);
        const float floor = encoding == ClassEncoding::logit ? logit_floor(threshold_ / confidence) : no_limit;
        for (int k = 0; k < classes; ++k) {
            if (classes_[k] >= floor)
                offer(k, confidence * heads::likelihood<ScalarMath>(encoding, classes_[k]), box, decode);
        }
    }

    /// For a box with no objectness, whose largest logit is `best`.
    template <class Raw, class Decode>
    void examine_logits(int first_class, int classes, const Raw& raw, const Decode& decode, float best, float floor) {
        std::optional<Box> box;
        if (scoring_ == Scoring::by_objectness) return offer(0, ScalarMath::logistic(best), box, decode);
        for (int k = 0; k < classes; ++k) {
            const float logit = raw(first_class + k);
            if (logit >= floor) offer(k, ScalarMath::logistic(logit), box, decode);
        }
    }

    /// `box` is decoded for the first class that needs it.
    template <class Decode>
    void offer(int class_id, float score, std::optional<Box>& box, const Decode& decode) {
        if (!(score > threshold_)) return;
        if (!box) box = decode();
        if (!std::isfinite(box->x + box->y + box->area() + score)) return;
        found_.push_back({*box, class_id, score, box_id_});
        if (raises_threshold_) threshold_ = score;
    }

    float threshold_;
    Scoring scoring_;
    bool raises_threshold_;
    int first_box_id_ = 0;  // of the head
    int box_id_ = 0;
    std::vector<float> classes_;
    std::vector<Detection> found_;
};

}  // namespace

std::vector<Detection> find_boxes(std::span<const HeadOutput> heads, float threshold, Scoring scoring) {
    return BoxFinder(threshold, scoring, false).find(heads);
}

std::optional<Detection> find_best_box(std::span<const HeadOutput> heads) {
    const std::vector<Detection> records = BoxFinder(no_limit, Scoring::by_class, true).find(heads);
    return records.empty() ? std::nullopt : std::optional(records.back());
}

void find_score_bounds(const HeadOutput& output, std::span<float> bounds) {
    const Head& head = *output.head;
    heads::visit(head, [&](const auto& kind) {
        for (int cell = 0; cell < std::ssize(bounds); ++cell) {
            float gate = no_limit;
            for (int slot = 0; slot < head.boxes_per_cell; ++slot) {
                const auto raw = entries_of(kind.decoder, head.classes, output.tensor, cell, slot);
                gate = std::max(gate, gate_of(kind.decoder, raw, head.classes, output.tensor.channel_stride));
            }
            bounds[cell] = score_bound(kind.decoder, gate);
        }
    });
}

Range bounding_channels(const Head& head) {
    return heads::visit(head, [&]<class Kind>(const Kind& kind) -> Range {
        using Decoder = decltype(Kind::decoder);
        if (head.boxes_per_cell > 1 || heads::has_flat_input<Decoder>) return {0, std::numeric_limits<int>::max()};
        if constexpr (heads::has_objectness<Decoder>) return {Decoder::objectness_entry, Decoder::objectness_entry + 1};
        return {kind.decoder.first_class(), kind.decoder.first_class() + head.classes};
    });
}

}  // namespace dusknet
