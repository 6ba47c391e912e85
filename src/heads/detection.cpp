#include "heads/detection.h"

#include <bit>
#include <cmath>

#include "core/random.h"

namespace dusknet::heads {
namespace {

constexpr int64_t images_with_random_choice = 64000;

/// The entries of one box, in the head's flat input or in its delta.
template <class AnyView>
auto entries_of(const DetectionHead::Decoder& decoder, AnyView view, BoxPosition at) {
    return [&decoder, view, at ](int entry) -> auto& {
        return view.flat(decoder.flat_index(at.row * decoder.side + at.column, at.slot, entry));
    };
}

Box box_at(const DetectionHead::Decoder& decoder, ConstView raw, BoxPosition at) {
    const Prior<float> prior{.column = static_cast<float>(at.column), .row = static_cast<float>(at.row)};
    return decoder.box<ScalarMath>(entries_of(decoder, raw, at), prior);
}

/// Any overlap beats none, and among boxes with none the nearest wins.
float closeness(const Box& box, const Box& target) {
    if (const float overlap = iou(box, target); overlap > 0) return overlap;
    return -std::hypot(std::hypot(box.x - target.x, box.y - target.y), box.width - target.width,
                       box.height - target.height);
}

int assign_slot(const DetectionHead& kind, ConstView raw, BoxPosition cell, const Box& target, int64_t seen) {
    const int last = kind.decoder.boxes_per_cell - 1;
    if (kind.random && seen < images_with_random_choice) {
        return Random((static_cast<uint64_t>(seen) << 32) + std::bit_cast<uint32_t>(target.x)).between(0, last);
    }
    if (kind.forced) return target.area() < 0.1F ? std::min(1, last) : 0;
    int best = 0;
    float best_closeness = -HUGE_VALF;
    for (BoxPosition at = cell; at.slot <= last; ++at.slot) {
        if (const float value = closeness(box_at(kind.decoder, raw, at), target); value > best_closeness) {
            best = at.slot;
            best_closeness = value;
        }
    }
    return best;
}

void train_detection_box(const DetectionHead& kind, ConstView raw, BoxPosition at, const Box& target, View delta) {
    const SquaredLoss& keys = kind.keys;
    const auto output = entries_of(kind.decoder, raw, at);
    const auto change = entries_of(kind.decoder, delta, at);
    const auto offset = [&](float position, int cell) {
        return position * static_cast<float>(kind.decoder.side) - static_cast<float>(cell);
    };
    const auto extent = [&](float side) { return kind.decoder.square_roots ? std::sqrt(side) : side; };
    const BoxTerms wanted{offset(target.x, at.column), offset(target.y, at.row), extent(target.width),
                          extent(target.height)};
    for (int entry = 0; entry < Entries::objectness; ++entry)
        change(entry) = keys.coord_scale * (wanted[entry] - output(entry));
    const float confidence = keys.rescore ? iou(box_at(kind.decoder, raw, at), target) : 1;
    change(Entries::objectness) = keys.object_scale * (confidence - output(Entries::objectness));
}

}  // namespace

ValueId DetectionHead::read(LayerContext& layer) {
    Keys& section = layer.keys();
    Keys& training = layer.training_keys();
    const DetectionHead kind{.decoder = {.classes = section.integer("classes", 1, limits::channels),
                                         .boxes_per_cell = section.integer("num", 1, limits::extent),
                                         .softmax = section.flag("softmax"),
                                         .side = section.integer("side", 7, limits::extent),
                                         .square_roots = section.flag("sqrt")},
                             .keys = SquaredLoss::read(training),
                             .forced = training.flag("forced"),
                             .random = training.flag("random")};
    section.ignore("reorg");

    const int side = kind.decoder.side;
    const int boxes = kind.decoder.boxes_per_cell;
    return add_head(layer, {.kind = kind,
                            .classes = kind.decoder.classes,
                            .grid = {side, side},
                            .boxes_per_cell = boxes,
                            .feeder = FeederSize{"output", int64_t{side} * side, "cell", Entries::first_class * boxes},
                            .outputs_its_input = !kind.decoder.softmax});
}

/// No object anywhere, and in each cell centred boxes of several sizes, so that each takes the objects nearest its own.
std::vector<InitialBiases> DetectionHead::initial_biases(const Head& head) const {
    std::vector<float> biases(head.feeder->for_classes(head.classes), 1.0F / static_cast<float>(head.classes));
    for (int cell = 0; cell < decoder.side * decoder.side; ++cell) {
        for (int slot = 0; slot < head.boxes_per_cell; ++slot) {
            const auto at = [&](int entry) -> float& { return biases[decoder.flat_index(cell, slot, entry)]; };
            const float side = 0.5F * static_cast<float>(slot + 1) / static_cast<float>(head.boxes_per_cell + 1);
            at(Entries::x) = at(Entries::y) = 0.5F;
            at(Entries::width) = at(Entries::height) = decoder.square_roots ? std::sqrt(side) : side;
            at(Entries::objectness) = 0;
        }
    }
    return {{head.input, biases}};
}

double DetectionHead::loss(const Head& head, const LossInput& input, View delta) const {
    const auto& [raw, labels, seen] = input;
    const int cells = decoder.side * decoder.side;
    for (int cell = 0; cell < cells; ++cell) {
        for (int slot = 0; slot < head.boxes_per_cell; ++slot) {
            const int64_t index = decoder.flat_index(cell, slot, Entries::objectness);
            delta.flat(index) = -keys.noobject_scale * raw.flat(index);
        }
    }

    std::vector<bool> taken(cells);  // a cell learns only its first object
    std::vector<float> scores(head.classes);
    for (const Label& label : labels) {
        BoxPosition at = cell_of(label, head.grid);
        const int cell = at.row * decoder.side + at.column;
        if (!has_area(label) || taken[cell]) continue;
        taken[cell] = true;
        at.slot = assign_slot(*this, raw, at, box_of(label), seen);
        train_detection_box(*this, raw, at, box_of(label), delta);
        keys.set_class_deltas(decoder.class_encoding(), label, scores, entries_of(decoder, raw, at),
                              entries_of(decoder, delta, at));
    }

    double cost = 0;
    for (int64_t i = 0; i < delta.shape.count(); ++i) cost += std::pow(delta.flat(i), 2);
    return cost;
}

}  // namespace dusknet::heads
