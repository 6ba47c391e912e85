#include "heads/branches.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "formats/text.h"

namespace dusknet::heads {
namespace {

std::vector<ValueId> layers_on_grids(LayerContext& layer, std::string_view key, std::span<const Size> grids) {
    std::vector<ValueId> branch = layer.sources(key);
    if (branch.size() != grids.size()) {
        layer.fail(key,
                   fmt::format("has {} in {}, but {}", counted(std::ssize(branch), "layer"), key,
                               counted(std::ssize(grids), "scale")),
                   "list one layer for each scale, the finest first");
    }
    for (size_t scale = 0; scale < grids.size(); ++scale) {
        const Size size = layer.shape(branch[scale]).size();
        if (size == grids[scale]) continue;
        layer.misfit(
            fmt::format("has a layer of {} in {}, but that scale is {}", to_string(size), key, to_string(grids[scale])),
            "list the scales in the same order in every key");
    }
    return branch;
}

std::string for_each_box(const std::string& meaning, int boxes_per_cell) {
    return boxes_per_cell == 1 ? meaning : fmt::format("{} × {}", counted(boxes_per_cell, "anchor"), meaning);
}

void read_masks(LayerContext& layer, std::span<const Size> grids, int boxes_per_cell, std::span<Extras> extras) {
    const ValueId prototypes = layer.source("prototypes");
    const int count = layer.shape(prototypes).channels;
    const int64_t channels = std::min<int64_t>(int64_t{count} * boxes_per_cell, INT32_MAX);
    const std::vector<ValueId> branch = read_branch(layer, "masks", grids, static_cast<int>(channels),
                                                    for_each_box(counted(count, "prototype"), boxes_per_cell));
    for (size_t scale = 0; scale < grids.size(); ++scale) extras[scale].masks = {branch[scale], prototypes};
}

void read_keypoints(LayerContext& layer, std::span<const Size> grids, int boxes_per_cell, std::span<Extras> extras) {
    Keys& keys = layer.keys();
    KeypointBranch keypoints{.values = keys.integer("keypoint_values", 3, {2, 3}),
                             .scale = keys.positive_real("keypoint_scale", 2),
                             .offset = keys.real("keypoint_offset", 0)};
    const int each = keypoints.values * boxes_per_cell;
    keypoints.count = std::max(1, layer.shape(layer.sources("keypoints").front()).channels / each);
    const std::string meaning =
        fmt::format("{} × keypoint_values={}", counted(keypoints.count, "keypoint"), keypoints.values);
    const std::vector<ValueId> branch =
        read_branch(layer, "keypoints", grids, keypoints.count * each, for_each_box(meaning, boxes_per_cell));
    for (size_t scale = 0; scale < grids.size(); ++scale) {
        keypoints.input = branch[scale];
        extras[scale].keypoints = keypoints;
    }
}

/// Every object of a network must have the same parts, whichever head found it.
void check_like_first_head(LayerContext& layer, const Extras& own) {
    if (layer.graph().heads.empty()) return;
    const auto parts_of = [](const Extras& extras) {
        return std::tuple(extras.masks ? extras.masks->prototypes : -1, extras.keypoints ? extras.keypoints->count : 0,
                          extras.angles.has_value());
    };
    const Head& first = layer.graph().heads.front();
    if (parts_of(own) == parts_of(first.extras)) return;
    layer.fail({}, fmt::format("differs from the head in layer {} in its masks, keypoints or angles", first.layer),
               "give them to every head or to none, with the same prototypes and as many keypoints");
}

}  // namespace

std::vector<ValueId> read_scales(LayerContext& layer, std::string_view key) {
    std::vector<ValueId> scales = layer.sources(key);
    if (scales.size() > limits::scales) layer.fail(key, "has too many scales", "list 8 layers at most");
    return scales;
}

std::vector<Size> grids_of(const LayerContext& layer, std::span<const ValueId> scales) {
    std::vector<Size> grids;
    for (const ValueId scale : scales) grids.push_back(layer.shape(scale).size());
    return grids;
}

std::vector<ValueId> read_branch(LayerContext& layer, std::string_view key, std::span<const Size> grids, int channels,
                                 const std::string& meaning) {
    std::vector<ValueId> branch = layers_on_grids(layer, key, grids);
    for (const ValueId value : branch) {
        const int found = layer.shape(value).channels;
        if (found == channels) continue;
        layer.fail(key,
                   fmt::format("has layer {} in {}, with {}, but needs {} for {}", layer_of(layer.graph(), value), key,
                               counted(found, "channel"), channels, meaning),
                   fmt::format("set filters={} in that layer", channels));
    }
    return branch;
}

std::vector<ValueId> read_scores(LayerContext& layer, std::span<const Size> grids, int classes) {
    return read_branch(layer, "scores", grids, classes, fmt::format("classes={}", classes));
}

int layer_of(const Graph& graph, ValueId value) {
    return static_cast<int>(std::ranges::find(graph.layers, value, &Layer::output) - graph.layers.begin());
}

std::vector<int> layers_of_extras(const Graph& graph) {
    std::set<int> layers;
    for (const Head& head : graph.heads)
        Extras(head.extras).for_each_tensor([&](ValueId value) { layers.insert(layer_of(graph, value)); });
    return {layers.begin(), layers.end()};
}

std::vector<Extras> read_extras(LayerContext& layer, std::span<const Size> grids, int boxes_per_cell, float origin) {
    Keys& keys = layer.keys();
    std::vector<Extras> extras(grids.size());
    if (keys.guessed()) return extras;
    if (keys.has("masks") || keys.has("prototypes")) read_masks(layer, grids, boxes_per_cell, extras);
    if (keys.has("keypoints")) read_keypoints(layer, grids, boxes_per_cell, extras);
    if (keys.has("angles")) {
        const bool is_logit = keys.choice("angle", {"logistic", "radians"}) == "logistic";
        const std::vector<ValueId> branch =
            read_branch(layer, "angles", grids, boxes_per_cell, for_each_box("an angle", boxes_per_cell));
        for (size_t scale = 0; scale < grids.size(); ++scale) extras[scale].angles = {branch[scale], is_logit, origin};
    }
    check_like_first_head(layer, extras.front());
    return extras;
}

}  // namespace dusknet::heads
