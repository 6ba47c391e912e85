// The heads of Ultralytics' models, and of others that are exported in the same way. These files decode their own
// boxes, so the tail tells how.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/heads/families.h"

namespace dusknet::importer {
namespace {

constexpr int box_sides = 4;

std::string_view metadata_of(const Evidence& evidence, std::string_view key) {
    const auto& metadata = evidence.translation.file().metadata;
    const auto found = metadata.find(key);
    return found == metadata.end() ? std::string_view() : found->second;
}

const OnnxNode* find_in_tail(const Evidence& evidence, std::string_view op) {
    const std::vector<const OnnxNode*>& nodes = evidence.translation.nodes();
    const auto found = std::ranges::find(nodes, op, &OnnxNode::op);
    return found == nodes.end() ? nullptr : *found;
}

/// A file may choose its objects itself, with NMS or without. The cfg then has the same rule.
std::vector<KeyValue> selection_of(const Evidence& evidence, float max_overlap, int most_objects) {
    const OnnxNode* suppression = find_in_tail(evidence, "NonMaxSuppression");
    const std::string_view stated = metadata_of(evidence, "end2end");
    const bool suppresses =
        suppression != nullptr || metadata_of(evidence, "args").find("'nms': True") != std::string::npos;
    if (stated.empty() ? !suppresses && find_in_tail(evidence, "TopK") != nullptr : stated == "True")
        return {{"nms", "1"}, {"max_objects", std::to_string(most_objects)}};
    if (suppression != nullptr && suppression->inputs.size() > 3) {
        const Array* limit = evidence.translation.constant(suppression->inputs[3]);
        if (limit != nullptr && limit->count() == 1) max_overlap = limit->floats()[0];
    }
    return {{"nms", fmt::format("{}", max_overlap)},
            {"best_class_only", "1"},
            {"max_objects", std::to_string(most_objects)}};
}

Family letterboxed_family(std::string name, const Evidence& evidence, const std::vector<KeyValue>& selection) {
    const int input = evidence.maker.shape(Draft::image).width;
    const int stride = std::max(32, input / evidence.levels.back().grid.width);
    Family family{.name = std::move(name),
                  .net = {{"fit", "letterbox"},
                          {"padding_level", "114"},
                          {"resize", "opencv"},
                          {"size_multiple", std::to_string(stride)}},
                  .pixels = "RGB from 0 to 1, in a letterbox"};
    family.net.insert(family.net.end(), selection.begin(), selection.end());
    return family;
}

/// The bins of a side, if the branch takes a softmax over them and then their mean. Otherwise 0.
int bins_of(const Branch& branch, const Evidence& evidence) {
    const FeatureView& view = *branch.view;
    const int axis = axis_within(branch.node->integer("axis", branch.node->opset < 13 ? 1 : -1), view.rank());
    const int64_t bins = view.shape[axis];
    const Integers table = view.channel_shape();
    const int64_t neighbour = product(std::span(table).subspan(axis + 1));
    if (bins < 2 || std::ssize(branch.channels) != box_sides * bins || table[axis] != bins ||
        branch.channels[neighbour] != branch.channels[0] + 1) {
        return 0;
    }
    std::vector<float> positions(bins);
    std::iota(positions.begin(), positions.end(), 0.0F);
    const auto weighs_by_position = [&](const OnnxNode& node) {
        const Array* weights = constant_operand(evidence.translation, &node);
        return weights != nullptr && std::ranges::equal(weights->floats(), positions);
    };
    for (const std::string_view op : {"Conv", "MatMul", "Mul"}) {
        if (find_after(evidence.translation, branch.node, op, weighs_by_position) != nullptr)
            return static_cast<int>(bins);
    }
    return 0;
}

/// Where the first cell lies, in cells, according to the grid that the file adds after the branch.
std::optional<float> first_cell_after(const Branch& branch, const Evidence& evidence) {
    const auto has_grid = [&](const OnnxNode& node) {
        const Array* grid = constant_operand(evidence.translation, &node);
        return grid != nullptr && grid->count() >= 2 * branch.view->pixels();
    };
    for (const std::string_view op : {"Sub", "Add"}) {
        if (const OnnxNode* node = find_after(evidence.translation, branch.node, op, has_grid))
            return constant_operand(evidence.translation, node)->floats().front();
    }
    return std::nullopt;
}

/// The layers of one level of YOLOv8's head, and the settings that they imply.
struct AnchorFreeLevel {
    std::vector<std::pair<std::string_view, LayerId>> layers;
    std::vector<KeyValue> settings;

    /// For the layer that is neither boxes nor scores.
    bool add_extra(LayerId layer, const Level& level, const Evidence& evidence) {
        const auto branch_into = [&](std::string_view op) {
            return level.find([&](const Branch& branch) { return branch.layer == layer && branch.enters(op); });
        };
        const Branch* logistic = branch_into("Sigmoid");
        if (evidence.prototypes) {
            layers.emplace_back("masks", layer);
            return logistic == nullptr && evidence.channels(layer) == evidence.channels(*evidence.prototypes);
        }
        if (evidence.channels(layer) == 1) {
            layers.emplace_back("angles", layer);
            settings.push_back({"angle", logistic != nullptr ? "logistic" : "radians"});
            return branch_into("Cos") != nullptr || logistic != nullptr;
        }
        const Branch* scaled = branch_into("Mul");
        const Branch* positions = scaled != nullptr ? scaled : branch_into("Add");
        const Array* factor = scaled != nullptr ? constant_operand(evidence.translation, scaled->node) : nullptr;
        const std::optional<float> offset =
            positions != nullptr ? first_cell_after(*positions, evidence) : std::nullopt;
        if (!offset || (scaled != nullptr && (factor == nullptr || factor->count() != 1))) return false;
        layers.emplace_back("keypoints", layer);
        settings.push_back({"keypoint_values", logistic != nullptr ? "3" : "2"});
        settings.push_back({"keypoint_scale", fmt::format("{}", factor != nullptr ? factor->floats()[0] : 1.0F)});
        settings.push_back({"keypoint_offset", fmt::format("{}", *offset)});
        return true;
    }
};

std::optional<AnchorFreeLevel> read_anchor_free(const Level& level, const Evidence& evidence) {
    const Branch* boxes = level.find([](const Branch& branch) { return branch.enters("Softmax"); });
    const int bins = boxes != nullptr ? bins_of(*boxes, evidence) : 1;
    if (boxes == nullptr) boxes = level.find([](const Branch& branch) { return branch.enters("Sub"); });
    const Branch* scores = level.find([&](const Branch& branch) {
        const auto shifts = [](const OnnxNode* node) { return node->op == "Sub"; };
        const bool is_angle = branch.enters("Sigmoid") &&
                              std::ranges::any_of(evidence.translation.consumers(branch.node->outputs[0]), shifts);
        return branch.is_logistic && !is_angle && std::ssize(branch.channels) == evidence.channels(branch.layer);
    });
    if (boxes == nullptr || scores == nullptr || evidence.channels(boxes->layer) != box_sides * bins ||
        first_cell_after(*boxes, evidence) != 0.5F) {
        return std::nullopt;
    }
    AnchorFreeLevel found{{{"boxes", boxes->layer}, {"scores", scores->layer}},
                          {{"classes", std::to_string(scores->channels.size())}, {"bins", std::to_string(bins)}}};
    for (const Branch& branch : level.branches) {
        const auto is_placed = [&](const auto& placed) { return placed.second == branch.layer; };
        if (std::ranges::any_of(found.layers, is_placed)) continue;
        if (found.layers.size() > 2 || !found.add_extra(branch.layer, level, evidence)) return std::nullopt;
    }
    if (evidence.prototypes && found.layers.size() == 2) return std::nullopt;
    return found;
}

/// A width and a height in pixels for each of a level's anchors, from the factor after the square.
std::vector<float> anchors_of(const Level& level, int64_t count, const Translation& translation) {
    const OnnxNode* square = nullptr;
    for (const Branch& branch : level.branches) {
        if (square == nullptr && branch.enters("Sigmoid")) square = find_after(translation, branch.node, "Pow");
    }
    const Array* sizes = constant_operand(translation, find_after(translation, square, "Mul"));
    if (sizes == nullptr || sizes->rank() != 5 || sizes->shape()[1] != count || sizes->shape()[4] != 2) return {};
    // YOLOv5 doubles a value and then squares it. YOLOv7 has that factor of 4 in its anchors.
    const OnnxNode* before = translation.producer(square->inputs.front());
    const float unit = before != nullptr && before->op == "Mul" ? 1 : 0.25F;
    const int64_t step = product(std::span(sizes->shape()).subspan(2));
    std::vector<float> anchors;
    for (int64_t i = 0; i < 2 * count; ++i) anchors.push_back(sizes->floats()[i / 2 * step + i % 2] * unit);
    return anchors;
}

}  // namespace

std::optional<Family> recognise_yolov8(Evidence& evidence) {
    DraftLayer head{.kind = "anchor_free"};
    for (const Level& level : evidence.levels) {
        const std::optional<AnchorFreeLevel> found = read_anchor_free(level, evidence);
        if (!found) return std::nullopt;
        for (const auto& [key, layer] : found->layers) add_to_list(head, key, layer);
        if (head.settings.empty()) head.settings = found->settings;
    }
    if (!has_even_lists(head, evidence)) return std::nullopt;
    if (evidence.prototypes) add_to_list(head, "prototypes", *evidence.prototypes);
    Family family = letterboxed_family("YOLOv8 or later", evidence, selection_of(evidence, 0.7F, 300));
    family.classes = evidence.channels(head.references[1].layers[0]);
    family.heads = {std::move(head)};
    return family;
}

std::optional<Family> recognise_yolov5(Evidence& evidence) {
    constexpr int64_t before_classes = 5;
    const int64_t coefficients = evidence.prototypes ? evidence.channels(*evidence.prototypes) : 0;
    Family family = letterboxed_family("YOLOv5", evidence, selection_of(evidence, 0.45F, 1000));
    std::vector<float> anchors;
    for (const Level& level : evidence.levels) {
        const Branch& first = level.branches.front();
        const auto is_other = [&](const Branch& branch) { return branch.layer != first.layer; };
        if (first.view->rank() != 5 || level.find(is_other) != nullptr) return std::nullopt;
        const int64_t count = first.view->shape[1];
        const int64_t entries = evidence.channels(first.layer) / count;
        const std::vector<float> own = anchors_of(level, count, evidence.translation);
        family.classes = static_cast<int>(entries - coefficients - before_classes);
        if (own.empty() || family.classes < 1) return std::nullopt;

        const Array table = evidence.maker.view_of(first.layer).scales[0].channels.reshaped({count, entries});
        const auto layer_of = [&](int64_t from, int64_t length) {
            return evidence.maker.with_channels(sliced(table, {{{.count = count}, {from, 1, length}}}).integers());
        };
        Integers mask(count);
        std::iota(mask.begin(), mask.end(), std::ssize(anchors) / 2);
        anchors.insert(anchors.end(), own.begin(), own.end());
        DraftLayer& head = family.heads.emplace_back(
            DraftLayer{.kind = "yolo",
                       .input = evidence.maker.activate(layer_of(0, entries - coefficients), "logistic"),
                       .settings = {{"classes", std::to_string(family.classes)}, {"mask", comma_list(mask)}}});
        if (!evidence.prototypes) continue;
        add_to_list(head, "masks", layer_of(entries - coefficients, coefficients));
        add_to_list(head, "prototypes", *evidence.prototypes);
    }
    for (DraftLayer& head : family.heads) {
        head.settings.insert(head.settings.end(), {{"anchors", fmt::format("{}", fmt::join(anchors, ","))},
                                                   {"num", std::to_string(anchors.size() / 2)},
                                                   {"new_coords", "1"},
                                                   {"scale_x_y", "2"}});
    }
    return family;
}

std::optional<Family> recognise_ultralytics_classifier(Evidence& evidence) {
    const Level& level = evidence.levels.front();
    const LayerId last = level.branches.front().layer;
    if (metadata_of(evidence, "task") != "classify" || evidence.levels.size() > 1 || level.branches.size() > 1 ||
        evidence.maker.draft()[last].kind != "softmax") {
        return std::nullopt;
    }
    return Family{.name = "Ultralytics' classifier",
                  .heads = {evidence.maker.draft()[last]},
                  .classes = evidence.channels(last),
                  .net = {{"fit", "centre_crop"}, {"resize", "pillow"}},
                  .pixels = "RGB from 0 to 1, cropped to the centre"};
}

}  // namespace dusknet::importer
