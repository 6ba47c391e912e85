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

/// Nothing unless each level has just these branches, in this order among the logistic ones and among the others.
std::optional<Family> yolox_family(const Evidence& evidence, const std::vector<std::string_view>& raw_keys,
                                   const std::vector<std::string_view>& logistic_keys, std::string padding_level) {
    DraftLayer head{.kind = "yolox"};
    for (const Level& level : evidence.levels) {
        for (const auto& [keys, layers] :
             {std::pair(raw_keys, level.layers(false)), {logistic_keys, level.layers(true)}}) {
            if (layers.size() != keys.size()) return std::nullopt;
            for (size_t i = 0; i < keys.size(); ++i) add_to_list(head, keys[i], layers[i]);
        }
    }
    const auto channels_of = [&](std::string_view key) {
        return evidence.channels(std::ranges::find(head.references, key, &LayerList::key)->layers.front());
    };
    if (evidence.prototypes || evidence.levels.size() < 2 || !has_even_lists(head, evidence) ||
        channels_of("boxes") != 4 || channels_of("objectness") != 1) {
        return std::nullopt;
    }
    const int classes = channels_of("scores");
    head.settings = {{"classes", std::to_string(classes)}};
    return Family{.name = "YOLOX",
                  .heads = {std::move(head)},
                  .classes = classes,
                  .net = {{"channel_order", "bgr"},
                          {"std", "1"},
                          {"fit", "letterbox"},
                          {"align", "top_left"},
                          {"padding_level", std::move(padding_level)},
                          {"resize", "opencv"},
                          {"nms", "0.45"},
                          {"best_class_only", "1"}},
                  .pixels = "BGR from 0 to 255, at the top left"};
}

}  // namespace

/// It has one output, with the box first. An export may also decode that, with an exponential.
std::optional<Family> recognise_yolox(Evidence& evidence) {
    const Branch& first = evidence.levels.front().branches.front();
    const auto takes_exponential = [](const OnnxNode* node) { return node->op == "Exp"; };
    if (evidence.translation.file().outputs.size() != 1 || first.is_logistic ||
        (first.node != nullptr && std::ranges::none_of(evidence.translation.nodes(), takes_exponential))) {
        return std::nullopt;
    }
    return yolox_family(evidence, {"boxes"}, {"objectness", "scores"}, "114");
}

/// It has YOLOX's head, with five landmarks and an output for each branch.
std::optional<Family> recognise_yunet(Evidence& evidence) {
    constexpr int landmark_values = 10;
    if (evidence.translation.file().outputs.size() != 4 * evidence.levels.size() ||
        !has_only_moving_tail(evidence.translation)) {
        return std::nullopt;
    }
    std::optional<Family> family = yolox_family(evidence, {"boxes", "keypoints"}, {"scores", "objectness"}, "0");
    if (!family || evidence.channels(evidence.levels.front().layers(false).back()) != landmark_values)
        return std::nullopt;
    std::vector<KeyValue>& settings = family->heads.front().settings;
    settings.insert(settings.end(), {{"keypoint_values", "2"}, {"keypoint_scale", "1"}, {"keypoint_offset", "0"}});
    family->net.push_back({"size_multiple", "32"});
    family->name = "YuNet";
    family->only_class = "face";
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
