#include "heads/region.h"

#include <fmt/format.h>

#include <string>
#include <utility>

namespace dusknet::heads {
namespace {

// For the first images, every box is drawn gently towards its anchor.
constexpr int64_t images_with_prior = 12800;
constexpr float prior_scale = 0.01F;

float slope(float logistic) { return logistic * (1 - logistic); }

void train_objectness(const Predictions& boxes, BoxPosition at, float target, float scale) {
    const float objectness = boxes.objectness(at);
    boxes.delta(at, Entries::objectness) = scale * (target - objectness) * slope(objectness);
}

void train_region_box(const Predictions& boxes, BoxPosition at, const Box& target, float scale) {
    const BoxTerms errors = boxes.errors(at, target);
    for (const int entry : {Entries::x, Entries::y}) {
        boxes.delta(at, entry) = scale * errors[entry] * slope(boxes.offset(at, entry));
    }
    for (const int entry : {Entries::width, Entries::height}) boxes.delta(at, entry) = scale * errors[entry];
}

void train_towards_anchor(const Predictions& boxes, BoxPosition at) {
    for (const int entry : {Entries::x, Entries::y}) {
        const float offset = boxes.offset(at, entry);
        boxes.delta(at, entry) = prior_scale * (0.5F - offset) * slope(offset);
    }
    for (const int entry : {Entries::width, Entries::height})
        boxes.delta(at, entry) = -prior_scale * boxes.raw(at, entry);
}

/// The box of the label's cell whose size is most like the label's.
BoxPosition assign_by_size(const Predictions& boxes, const Label& label, bool of_anchors) {
    const Head& head = boxes.head();
    BoxPosition best = cell_of(label, head.grid);
    float best_likeness = 0;
    for (BoxPosition at = best; at.slot < head.boxes_per_cell; ++at.slot) {
        const Anchor anchor = head.anchors[at.slot];
        const Box box = of_anchors ? Box{0, 0, anchor.width, anchor.height} : boxes.box(at);
        const float likeness = iou(Box{label.x, label.y, box.width, box.height}, box_of(label));
        if (likeness <= best_likeness) continue;
        best = at;
        best_likeness = likeness;
    }
    return best;
}

double squared_deltas(const Predictions& boxes, BoxPosition at, Range run) {
    float sum = 0;
    for (int entry = run.begin; entry < run.end; ++entry) sum += boxes.delta(at, entry) * boxes.delta(at, entry);
    return sum;
}

}  // namespace

ValueId RegionHead::read(LayerContext& layer) {
    Keys& section = layer.keys();
    RegionHead kind;
    kind.decoder.softmax = section.flag("softmax");
    kind.decoder.drops_unlikely = section.integer("classfix", 0, {-1, 2}) == -1;
    section.refuse("tree background");
    section.ignore("mask_scale focal_loss log sqrt absolute");

    Keys& training = layer.training_keys();
    kind.keys = SquaredLoss::read(training);
    kind.thresh = training.real_within("thresh", kind.thresh, 0);
    kind.bias_match = training.flag("bias_match");

    Head head{.kind = kind};
    read_anchor_head(layer, head, AnchorUnit::cells, Entries::first_class);
    return add_head(layer, std::move(head));
}

std::vector<Setting> RegionHead::anchor_settings(const NewAnchors& fitted) {
    const Size grid = fitted.head.grid;
    std::vector<std::string> pairs;
    for (const auto [width, height] : fitted.all.subspan(fitted.own.begin, fitted.own.size())) {
        pairs.push_back(fmt::format("{:.3f},{:.3f}", width * grid.width / fitted.input.width,
                                    height * grid.height / fitted.input.height));
    }
    return {{"anchors", fmt::to_string(fmt::join(pairs, ", "))}, {"num", std::to_string(pairs.size())}};
}

std::vector<InitialBiases> RegionHead::initial_biases(const Head& head) const {
    return anchor_biases(head, decoder, least_for_squared_error);
}

double RegionHead::loss(const Head& head, const LossInput& input, View delta) const {
    const Predictions predictions(head, decoder, input.raw, delta);
    predictions.for_each([&](BoxPosition at) {
        train_objectness(predictions, at, 0, keys.noobject_scale);
        if (input.seen < images_with_prior) train_towards_anchor(predictions, at);
    });
    for (const Match& match : predictions.matches(input.labels, thresh))
        predictions.delta(match.position, Entries::objectness) = 0;

    double cost = 0;
    const Range classes{Entries::first_class, Entries::first_class + head.classes};
    std::vector<float> scores(head.classes);
    for (const Label& label : input.labels) {
        if (!has_area(label)) continue;
        const BoxPosition at = assign_by_size(predictions, label, bias_match);
        train_region_box(predictions, at, box_of(label), keys.coord_scale);
        train_objectness(predictions, at, keys.rescore ? iou(predictions.box(at), box_of(label)) : 1,
                         keys.object_scale);
        cost -= squared_deltas(predictions, at, classes);  // of an earlier label, which this one replaces
        keys.set_class_deltas(
            decoder.class_encoding(), label, scores, [&](int entry) { return predictions.raw(at, entry); },
            [&](int entry) -> float& { return predictions.delta(at, entry); });
        cost += squared_deltas(predictions, at, classes);
    }
    predictions.for_each([&](BoxPosition at) { cost += squared_deltas(predictions, at, {0, Entries::first_class}); });
    return cost;
}

}  // namespace dusknet::heads
