#include "train/project/adapt_cfg.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "detect/anchors.h"
#include "formats/text.h"
#include "heads/heads.h"
#include "image/resize.h"
#include "layers/lowering.h"
#include "train/project/cfg_editor.h"

namespace dusknet {
namespace {

/// The sizes of the training boxes, in pixels of the network's input.
std::vector<Anchor> box_sizes(const Collection& collection, Size size, const Preprocessing& preprocessing) {
    std::vector<Anchor> sizes;
    for (const Photo& photo : collection.photos) {
        if (photo.subset != Subset::train) continue;
        const Size fitted = fitted_size(photo.size, size, preprocessing);
        for (const Outline& outline : photo.outlines) {
            sizes.push_back({static_cast<float>(std::max(1.0, std::round(outline.width() * fitted.width))),
                             static_cast<float>(std::max(1.0, std::round(outline.height() * fitted.height)))});
        }
    }
    return sizes;
}

std::vector<Anchor> choose_anchors(const std::vector<Anchor>& boxes, int count) {
    constexpr size_t most_sampled = 20'000;
    std::vector<Anchor> sample;
    std::set<std::pair<float, float>> different;
    for (size_t i = 0; i < boxes.size(); i += boxes.size() / most_sampled + 1) {
        sample.push_back(boxes[i]);
        different.emplace(boxes[i].width, boxes[i].height);
    }
    if (std::ssize(different) < 2 * count) {  // too few to cluster: add each from half its size to double
        for (const auto& [width, height] : different) {
            for (int step = -count; step <= count; ++step) {
                const float scale = std::exp2(static_cast<float>(step) / static_cast<float>(count));
                sample.push_back({width * scale, height * scale});
            }
        }
    }
    return fit_anchors(sample, count).anchors;
}

/// The head with the finest grid gets the smallest anchors.
void set_anchors(CfgEditor& editor, const Cfg& cfg, const Graph& graph, const std::vector<Anchor>& boxes) {
    std::vector<Head> heads = graph.heads;
    std::erase_if(heads, [](const Head& head) { return head.anchors.empty(); });
    if (heads.empty()) return;
    std::ranges::stable_sort(heads, std::greater(), [&](const Head& head) { return graph.shape(head.input).pixels(); });
    int total = 0;
    for (const Head& head : heads) total += head.boxes_per_cell;
    const std::vector<Anchor> anchors = choose_anchors(boxes, total);

    Range own;
    for (const Head& head : heads) {
        own = {own.end, own.end + head.boxes_per_cell};
        for (const Setting& setting : anchor_settings(head, anchors, own, graph.shape(Graph::input).size()))
            editor.set(cfg.layers[head.layer], setting.key, setting.value);
    }
}

/// Sets `classes` in the head and, unless the head makes its own filters, resizes the layer that feeds it.
void set_classes(CfgEditor& editor, const Cfg& cfg, const Head& head, int64_t classes) {
    editor.set(cfg.layers[head.layer], "classes", std::to_string(classes));
    for (const char* key : {"counters_per_class", "map"}) editor.remove(cfg.layers[head.layer], key);
    if (!head.feeder) return;
    for (int layer = head.layer - 1; layer >= 0; --layer) {
        if (cfg.layers[layer].find(head.feeder->key) == nullptr) continue;
        return editor.set(cfg.layers[layer], head.feeder->key, std::to_string(head.feeder->for_classes(classes)));
    }
}

void set_filters(CfgEditor& editor, const Section& section, int64_t filters) {
    if (section.find("filters") != nullptr) editor.set(section, "filters", std::to_string(filters));
}

/// Up to the last layer before the first whose stride is larger.
void freeze_first_layers(CfgEditor& editor, const Cfg& cfg, const Graph& graph, int stride) {
    const auto first_trained = std::ranges::find_if(graph.layers, [&](const Layer& layer) {
        const Shape shape = graph.shape(layer.output);
        return shape.pixels() > 1 && shape.width * stride < graph.shape(Graph::input).width;
    });
    const auto count = first_trained - graph.layers.begin();
    if (count > 0 && count < graph.heads.front().layer) editor.set(cfg.layers[count - 1], "stopbackward", "1");
}

/// Whether it is one of cfg/families, or like them, and starts from scratch. Their own learning rate is for Adam too,
/// and they learn much sooner with it than with the recipe's.
bool keeps_its_rate(const BaseNetwork& base, const Graph& graph) {
    const Setting* adam = base.cfg.net.find("adam");
    return traits_of(graph.heads.front()).keeps_adam_rate && !base.weights && adam != nullptr && adam->value == "1";
}

/// Darknet's default, or room for a mosaic of the four fullest images.
size_t most_boxes(const Collection& collection) {
    size_t most = 200;
    for (const Photo& photo : collection.photos) most = std::max(most, 4 * photo.outlines.size());
    return most;
}

std::vector<Diagnostic> warn_of_small_boxes(const std::vector<Anchor>& boxes, Size size) {
    constexpr float least_pixels = 8;
    const int64_t small =
        std::ranges::count_if(boxes, [](Anchor box) { return box.width * box.height < least_pixels * least_pixels; });
    if (small * 20 <= std::ssize(boxes)) return {};
    return {{Location(),
             fmt::format("at {}, {} of the {} in train cover less than 8x8 pixels", to_string(size), small,
                         counted(std::ssize(boxes), "box", "boxes")),
             "a larger size or tiles find more of them, but are slower"}};
}

}  // namespace

NewCfg adapt_cfg(const BaseNetwork& base, const Collection& collection, const Recipe& recipe,
                 std::optional<Size> size) {
    const Cfg& cfg = base.cfg;
    const Lowering lowering = lower_layers(cfg, size);
    const Graph& graph = lowering.graph;
    const Size input = graph.shape(Graph::input).size();

    CfgEditor editor(base.lines);
    editor.set(cfg.net, "width", std::to_string(input.width));
    editor.set(cfg.net, "height", std::to_string(input.height));
    for (const std::string_view key : words_of(recipe.removed_keys)) editor.remove(cfg.net, key);
    for (const Setting& setting : recipe.net) {
        if (setting.key == "learning_rate" && keeps_its_rate(base, graph)) continue;
        editor.set(cfg.net, setting.key, setting.value);
    }
    for (const Head& head : graph.heads) {
        if (head.scores_layer) set_filters(editor, cfg.layers[*head.scores_layer], std::ssize(collection.names));
        if (head.scale > 0) continue;  // the scales share one section
        const Section& section = cfg.layers[head.layer];
        set_classes(editor, cfg, head, std::ssize(collection.names));
        for (const Setting& setting : recipe.head) editor.set(section, setting.key, setting.value);
        if (traits_of(head).has_label_limit) editor.set(section, "max", std::to_string(most_boxes(collection)));
    }
    const std::vector<Anchor> boxes = box_sizes(collection, input, lowering.graph.preprocessing);
    if (recipe.fits_anchors) set_anchors(editor, cfg, graph, boxes);
    freeze_first_layers(editor, cfg, graph, recipe.frozen_stride);

    NewCfg result{editor.lines(), input, warn_of_small_boxes(boxes, input)};
    const std::vector<Diagnostic> errors = lower_layers(parse_cfg(result.lines, "model.cfg")).errors;
    if (!errors.empty()) {
        throw Error({cfg.net.where.file}, "cannot be given other classes: " + errors.front().problem,
                    "start from a network whose heads each follow a layer with filters");
    }
    return result;
}

}  // namespace dusknet
