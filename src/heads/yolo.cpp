#include "heads/yolo.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "heads/branches.h"
#include "heads/yolov5_loss.h"

namespace dusknet::heads {
namespace {

IouKind iou_kind(std::string_view name) {
    if (name == "giou") return IouKind::giou;
    if (name == "diou") return IouKind::diou;
    return name == "ciou" ? IouKind::ciou : IouKind::iou;
}

/// The rarer a class, the more it weighs.
std::vector<float> read_class_weights(Keys& keys, int classes, float most) {
    const std::vector<int> counts = keys.integers("counters_per_class", {1, INT_MAX});
    if (counts.empty()) return {};
    if (std::ssize(counts) != classes) {
        keys.reject("counters_per_class",
                    fmt::format("has classes={}, but counters_per_class counts {}", classes, counts.size()),
                    "give one count for each class");
        return {};
    }
    const auto largest = static_cast<float>(std::ranges::max(counts));
    std::vector<float> weights(counts.size());
    std::ranges::transform(counts, weights.begin(),
                           [&](int count) { return std::min(largest / static_cast<float>(count), most); });
    return weights;
}

YoloLoss read_yolo_loss(Keys& keys, int classes) {
    YoloLoss loss{.is_yolov5 = keys.choice("loss", {"darknet", "yolov5"}) == "yolov5"};
    const auto read = [&](std::string_view key, float& value) { value = keys.real_within(key, value, 0); };
    read("ignore_thresh", loss.ignore_thresh);
    read("truth_thresh", loss.truth_thresh);
    read("iou_normalizer", loss.iou_normalizer);
    read("obj_normalizer", loss.obj_normalizer);
    read("cls_normalizer", loss.cls_normalizer);
    read("delta_normalizer", loss.delta_normalizer);
    read("max_delta", loss.max_delta);
    loss.iou_thresh = keys.real("iou_thresh", loss.iou_thresh);
    loss.iou_thresh_kind = iou_kind(keys.choice("iou_thresh_kind", {"iou", "giou", "diou", "ciou"}));
    const std::string_view box_loss = keys.choice("iou_loss", {"mse", "iou", "giou", "diou", "ciou"});
    loss.mse = box_loss == "mse";
    loss.iou_loss = iou_kind(box_loss);
    loss.class_weights = read_class_weights(keys, classes, loss.max_delta);
    loss.label_smooth_eps = keys.real_within("label_smooth_eps", 0, 0, 1);
    loss.objectness_smooth = keys.flag("objectness_smooth");
    loss.focal_loss = keys.flag("focal_loss");
    loss.show_details = keys.flag("show_details", true);
    return loss;
}

/// Works out the deltas of a [yolo] head for one image. They leave out the derivative of the logistic function, which
/// makes each term a cross-entropy.
class YoloDeltas {
public:
    YoloDeltas(const YoloHead& kind, const Head& head, ConstView raw, View delta)
        : boxes_(head, kind.decoder, raw, delta), head_(head), kind_(kind), keys_(kind.keys) {}

    /// Treats every box as background, except those that overlap a label by more than `ignore_thresh` or
    /// `truth_thresh`.
    void train_background(std::span<const Label> labels) {
        boxes_.for_each([&](BoxPosition at) { train_objectness(at, 0); });
        for (const auto& [at, iou, label] : boxes_.matches(labels, std::min(keys_.ignore_thresh, keys_.truth_thresh))) {
            if (iou > keys_.ignore_thresh && predicts_a_class(at)) {
                train_objectness(at, keys_.objectness_smooth ? iou : boxes_.objectness(at));
            }
            if (iou > keys_.truth_thresh) train_as_match(at, *label, iou);
        }
    }

    /// Trains the anchor that is most like the label, if this head has it, and any others that are like enough.
    void assign(const Label& label) {
        const auto likeness = [&](IouKind kind, Anchor anchor) {
            return overlap(kind, {0, 0, anchor.width, anchor.height}, {0, 0, label.width, label.height});
        };
        const auto best = std::ranges::max_element(kind_.anchors.all, {},
                                                   [&](Anchor anchor) { return likeness(IouKind::iou, anchor); });
        for (BoxPosition at = cell_of(label, head_.grid); at.slot < head_.boxes_per_cell; ++at.slot) {
            if (kind_.anchors.mask[at.slot] == best - kind_.anchors.all.begin() ||
                (keys_.iou_thresh < 1 && likeness(keys_.iou_thresh_kind, head_.anchors[at.slot]) > keys_.iou_thresh)) {
                train(at, label);
            }
        }
    }

    /// Gives the deltas their final scale, and returns the cost.
    double finish() {
        std::sort(trained_.begin(), trained_.end());
        trained_.erase(std::unique(trained_.begin(), trained_.end()), trained_.end());
        double of_boxes = 0;
        double of_scores = 0;
        for (const BoxPosition at : trained_) {
            if (keys_.iou_thresh < 1) average_box_over_classes(at);
            of_boxes += scale_deltas(at, {0, Entries::objectness});
            of_scores += scale_deltas(at, {Entries::first_class, Entries::first_class + head_.classes});
        }
        boxes_.for_each([&](BoxPosition at) {
            of_scores += scale_deltas(at, {Entries::objectness, Entries::first_class});
        });
        if (keys_.mse || !keys_.show_details) return of_boxes + of_scores;
        return keys_.obj_normalizer * of_scores + keys_.iou_normalizer * overlap_loss_ / std::max(1, assignments_);
    }

private:
    float likelihood(BoxPosition at, int k) const { return boxes_.probability(at, Entries::first_class + k); }
    float& class_delta(BoxPosition at, int k) const { return boxes_.delta(at, Entries::first_class + k); }
    float weight_of(const Label& label) const {
        return keys_.class_weights.empty() ? 1 : keys_.class_weights[label.class_id];
    }

    bool predicts_a_class(BoxPosition at) const {
        float largest = boxes_.raw(at, Entries::first_class);
        for (int k = 1; k < head_.classes; ++k) largest = std::max(largest, boxes_.raw(at, Entries::first_class + k));
        return kind_.decoder.probability<ScalarMath>(largest) > 0.25F;
    }

    void train_objectness(BoxPosition at, float target, float weight = 1) const {
        boxes_.delta(at, Entries::objectness) = weight * keys_.obj_normalizer * (target - boxes_.objectness(at));
    }

    void train_as_match(BoxPosition at, const Label& label, float iou) {
        const float target = keys_.objectness_smooth ? iou * iou : 1;
        train_objectness(at, target);
        train_classes(at, label);
        if (keys_.objectness_smooth)
            class_delta(at, label.class_id) = weight_of(label) * (target - likelihood(at, label.class_id));
        train_box(at, label);
    }

    void train(BoxPosition at, const Label& label) {
        if (!keys_.objectness_smooth || boxes_.delta(at, Entries::objectness) == 0)
            train_objectness(at, 1, weight_of(label));
        train_classes(at, label);
        train_box(at, label);
        overlap_loss_ +=
            1 - overlap(keys_.iou_loss == IouKind::giou ? IouKind::giou : IouKind::iou, boxes_.box(at), box_of(label));
        ++assignments_;
    }

    void train_classes(BoxPosition at, const Label& label) const {
        const int truth = label.class_id;
        const float smoothing = keys_.label_smooth_eps / 2;
        if (class_delta(at, truth) != 0) {  // another label has been here, and its class stays a target too
            class_delta(at, truth) = weight_of(label) * (1 - smoothing - likelihood(at, truth));
        } else if (keys_.focal_loss) {
            const float right = likelihood(at, truth) + 1e-15F;
            const float focus = 0.5F * (1 - right) * (1 - right - 2 * right * std::log(right));
            for (int k = 0; k < head_.classes; ++k)
                class_delta(at, k) = focus * ((k == truth ? 1.0F : 0.0F) - likelihood(at, k));
        } else {
            for (int k = 0; k < head_.classes; ++k)
                class_delta(at, k) = (k == truth ? 1 - smoothing : smoothing) - likelihood(at, k);
            if (!keys_.class_weights.empty()) class_delta(at, truth) *= weight_of(label) * keys_.cls_normalizer;
        }
    }

    void train_box(BoxPosition at, const Label& label) {
        trained_.push_back(at);
        const Box target = box_of(label);
        const BoxTerms terms =
            keys_.mse ? boxes_.errors(at, target) : overlap_ascent(keys_.iou_loss, boxes_.box(at), target);
        for (int entry = 0; entry < Entries::objectness; ++entry) {
            float term = keys_.iou_normalizer * weight_of(label) * terms[entry];
            if (keys_.mse) {
                term *= 2 - target.area();
            } else {
                if (entry >= Entries::width && !kind_.decoder.new_coords) term *= std::exp(boxes_.raw(at, entry));
                term = std::isfinite(term) ? std::clamp(term, -keys_.max_delta, keys_.max_delta) : 0;
            }
            boxes_.delta(at, entry) += term;
        }
    }

    /// A box that several labels have trained gets the mean of their deltas. Darknet counts them by their classes.
    void average_box_over_classes(BoxPosition at) const {
        int wanted = 0;
        for (int k = 0; k < head_.classes; ++k) wanted += class_delta(at, k) > 0 ? 1 : 0;
        if (wanted < 2 || boxes_.delta(at, Entries::objectness) == 0) return;
        for (int entry = 0; entry < Entries::objectness; ++entry) boxes_.delta(at, entry) /= static_cast<float>(wanted);
    }

    /// Applies `delta_normalizer` to a run of entries, and returns the sum of their squares before that.
    float scale_deltas(BoxPosition at, Range run) const {
        float squares = 0;
        for (int entry = run.begin; entry < run.end; ++entry) {
            float& delta = boxes_.delta(at, entry);
            squares += delta * delta;
            delta *= keys_.delta_normalizer;
        }
        return squares;
    }

    Predictions boxes_;
    const Head& head_;
    const YoloHead& kind_;
    const YoloLoss& keys_;
    std::vector<BoxPosition> trained_;  // those with a delta for more than objectness
    double overlap_loss_ = 0;           // 1 - IoU or GIoU, summed over the assignments
    int assignments_ = 0;
};

}  // namespace

YoloHead YoloHead::read_keys(LayerContext& layer, Head& head, int first_class) {
    Keys& section = layer.keys();
    YoloHead kind{.decoder = {.scale_x_y = section.positive_real("scale_x_y", 1)}};
    const float beta = section.real("beta_nms", head.overlap.beta);
    const std::string_view nms = section.choice("nms_kind", {"default", "greedynms", "diounms", "cornersnms"});
    head.overlap.penalises_distance = nms == "greedynms" || nms == "diounms";
    if (nms == "diounms") head.overlap.beta = beta;  // Darknet's greedynms does not read it
    section.ignore(
        "uc_normalizer beta1 embedding_layer track_history_size sim_thresh dets_for_track dets_for_show "
        "track_ciou_norm");
    kind.anchors = read_anchor_head(layer, head, AnchorUnit::pixels, first_class);
    kind.keys = read_yolo_loss(layer.training_keys(), head.classes);
    return kind;
}

ValueId YoloHead::read(LayerContext& layer) {
    const bool new_coords = layer.keys().flag("new_coords");
    Head head;
    YoloHead kind = read_keys(layer, head, Entries::first_class);
    kind.decoder.new_coords = new_coords;
    head.extras = read_extras(layer, {&head.grid, 1}, head.boxes_per_cell, 0.5F).front();
    head.kind = std::move(kind);
    return add_head(layer, std::move(head));
}

std::vector<Setting> YoloHead::anchor_settings(const NewAnchors& fitted) {
    std::vector<int> mask(fitted.own.size());
    std::iota(mask.begin(), mask.end(), fitted.own.begin);
    std::vector<std::string> pairs;
    for (const auto [width, height] : fitted.all) {
        pairs.push_back(fmt::format("{:.0f},{:.0f}", std::max(1.0F, width), std::max(1.0F, height)));
    }
    return {{"mask", fmt::to_string(fmt::join(mask, ","))},
            {"anchors", fmt::to_string(fmt::join(pairs, ", "))},
            {"num", std::to_string(pairs.size())}};
}

void YoloHead::check_trainable(Keys& section, const Section* previous) const {
    if (keys.is_yolov5 && (!decoder.new_coords || decoder.scale_x_y != 2))
        section.reject("loss", "has loss=yolov5, but another decoding", "set new_coords=1 and scale_x_y=2");
    const Setting* activation = previous != nullptr ? previous->find("activation") : nullptr;
    if (decoder.new_coords && activation != nullptr && activation->value != "logistic") {
        section.reject("new_coords", "has new_coords=1, which needs values from 0 to 1",
                       "set activation=logistic in the layer before it");
    }
}

std::vector<InitialBiases> YoloHead::initial_biases(const Head& head) const {
    return anchor_biases(head, decoder, decoder.new_coords ? least_for_squared_error : least_for_cross_entropy);
}

double YoloHead::loss(const Head& head, const LossInput& input, View delta) const {
    if (keys.is_yolov5) return yolov5_loss(*this, head, input, delta);
    YoloDeltas deltas(*this, head, input.raw, delta);
    deltas.train_background(input.labels);
    for (const Label& label : input.labels) {
        if (has_area(label)) deltas.assign(label);
    }
    return deltas.finish();
}

}  // namespace dusknet::heads
