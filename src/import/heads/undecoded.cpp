// The heads of files that leave the decoding to their users. Only the layout of the outputs tells them apart, so each
// is held to it strictly: a wrong guess would give wrong boxes.

#include <algorithm>

#include "import/heads/families.h"

namespace dusknet::importer {
namespace {

/// The channels of a level that are logistic, or those that are not.
Integers channels_that_are(bool logistic, const Level& level) {
    Integers channels;
    for (const Branch& branch : level.branches) {
        if (branch.is_logistic == logistic)
            channels.insert(channels.end(), branch.channels.begin(), branch.channels.end());
    }
    return channels;
}

bool has_only_moving_tail(const Translation& translation) {
    return std::ranges::all_of(translation.nodes(), [&](const OnnxNode* node) {
        const auto is = [&](std::string_view op) { return node->op == op; };
        return translation.is_translated(*node) || translation.is_in_body(*node) ||
               std::ranges::any_of(std::array{"Sigmoid", "Concat", "Transpose", "Reshape", "Cast"}, is);
    });
}

}  // namespace

/// YuNet has YOLOX's head, with five landmarks and an output for each branch.
std::optional<Family> recognise_yolox(Evidence& evidence) {
    constexpr int box_values = 4;
    constexpr int landmark_values = 10;
    const size_t outputs = evidence.translation.file().outputs.size();
    const bool is_yunet = outputs == 4 * evidence.levels.size() && has_only_moving_tail(evidence.translation);
    if (evidence.prototypes || evidence.levels.size() < 2 || (outputs != 1 && !is_yunet)) return std::nullopt;

    DraftLayer head{.kind = "yolox"};
    for (const Level& level : evidence.levels) {
        std::vector<LayerId> raw = level.layers(false);
        const std::vector<LayerId> logits = level.layers(true);
        if (raw.size() != (is_yunet ? 2 : 1) || logits.size() != 2) return std::nullopt;
        std::ranges::sort(raw, {}, [&](LayerId layer) { return evidence.channels(layer); });
        const LayerId objectness = logits[is_yunet ? 1 : 0];
        if (evidence.channels(raw.front()) != box_values || evidence.channels(objectness) != 1 ||
            (is_yunet ? evidence.channels(raw.back()) != landmark_values
                      : level.branches.front().layer != raw.front())) {
            return std::nullopt;
        }
        add_to_list(head, "boxes", raw.front());
        add_to_list(head, "objectness", objectness);
        add_to_list(head, "scores", logits[is_yunet ? 0 : 1]);
        if (is_yunet) add_to_list(head, "keypoints", raw.back());
    }
    const OnnxNode* decoding = evidence.levels.front().branches.front().node;
    const auto takes_exponential = [](const OnnxNode* node) { return node->op == "Exp"; };
    if (!has_even_lists(head, evidence) ||
        (decoding != nullptr && !is_yunet && std::ranges::none_of(evidence.translation.nodes(), takes_exponential))) {
        return std::nullopt;
    }
    Family family{.name = is_yunet ? "YuNet" : "YOLOX",
                  .classes = evidence.channels(head.references[2].layers[0]),
                  .net = {{"channel_order", "bgr"},
                          {"std", "1"},
                          {"fit", "letterbox"},
                          {"align", "top_left"},
                          {"padding_level", is_yunet ? "0" : "114"},
                          {"resize", "opencv"},
                          {"nms", "0.45"},
                          {"best_class_only", "1"}},
                  .pixels = "BGR from 0 to 255, at the top left"};
    head.settings = {{"classes", std::to_string(family.classes)}};
    if (is_yunet) {
        head.settings.insert(head.settings.end(),
                             {{"keypoint_values", "2"}, {"keypoint_scale", "1"}, {"keypoint_offset", "0"}});
        family.net.push_back({"size_multiple", "32"});
        family.only_class = "face";
    }
    family.heads = {std::move(head)};
    return family;
}

/// PicoDet has the same outputs for other pixels and another grid. It has four levels, each with outputs of its own.
std::optional<Family> recognise_nanodet(Evidence& evidence) {
    constexpr int bins = 8;
    const OnnxFile& file = evidence.translation.file();
    const size_t levels = evidence.levels.size();
    const bool is_joined = file.outputs.size() == 1;
    if (evidence.prototypes || file.producer != "pytorch" || !has_only_moving_tail(evidence.translation) ||
        !(is_joined ? levels == 3 || levels == 4 : levels == 3 && file.outputs.size() == 2 * levels)) {
        return std::nullopt;
    }
    DraftLayer head{.kind = "anchor_free"};
    for (const Level& level : evidence.levels) {
        const Integers boxes = channels_that_are(false, level);
        const Integers scores = channels_that_are(true, level);
        if (std::ssize(boxes) != 4 * bins || scores.empty()) return std::nullopt;
        add_to_list(head, "boxes", evidence.maker.with_channels(boxes));
        add_to_list(head, "scores", evidence.maker.with_channels(scores));
    }
    if (!has_even_lists(head, evidence)) return std::nullopt;
    const bool is_plus = levels == 4;
    const int classes = evidence.channels(head.references[1].layers[0]);
    head.settings = {{"classes", std::to_string(classes)},
                     {"bins", std::to_string(bins)},
                     {"origin", is_plus ? "corner" : (is_joined ? "centre" : "pixel_centre")}};
    if (is_plus) head.settings.push_back({"strides", "8,16,32,64"});  // of which the last does not divide 416
    return Family{.name = is_plus ? "NanoDet-Plus" : "NanoDet",
                  .heads = {std::move(head)},
                  .classes = classes,
                  .net = {{"channel_order", "bgr"},
                          {"mean", "103.53,116.28,123.675"},
                          {"std", "57.375,57.12,58.395"},
                          {"fit", is_plus ? "stretch" : "letterbox"},
                          {"padding_level", "0"},
                          {"resize", "opencv"},
                          {"nms", "0.6"},
                          {"best_class_only", "1"}},
                  .pixels = is_plus ? "BGR with ImageNet's mean and deviation, stretched"
                                    : "BGR with ImageNet's mean and deviation, in a letterbox"};
}

}  // namespace dusknet::importer
