#include "train/project/recipe.h"

#include <algorithm>
#include <cmath>

#include "dataset/mirrored_classes.h"
#include "layers/input_size.h"

namespace dusknet {
namespace {

void overrule(std::vector<Setting>& settings, std::initializer_list<Setting> changes) {
    for (const Setting& change : changes) {
        const auto found = std::ranges::find(settings, change.key, &Setting::key);
        (found != settings.end() ? *found : settings.emplace_back()) = change;
    }
}

}  // namespace

Recipe recipe_for(const Collection& collection) {
    constexpr int64_t batch = 16;
    constexpr int64_t epochs = 100;
    Recipe recipe{.steps = std::clamp<int64_t>(epochs * collection.count(Subset::train) / batch, 1000, 20000)};
    const auto mirrored = std::ranges::find_if(collection.names, may_change_in_a_mirror);
    if (mirrored != collection.names.end()) recipe.mirrored_class = *mirrored;

    recipe.net = {{"batch", std::to_string(batch)},
                  {"subdivisions", "1"},
                  {"adam", "1"},
                  {"learning_rate", "0.002"},
                  {"decay", "0.00005"},
                  {"burn_in", "50"},
                  {"power", "1"},
                  {"policy", "sgdr"},
                  {"sgdr_cycle", std::to_string(recipe.steps)},
                  {"max_batches", std::to_string(recipe.steps)},
                  {"hue", "0.03"},
                  {"saturation", "1.5"},
                  {"exposure", "1.5"},
                  {"mosaic", "0"},
                  {"flip", recipe.mirrored_class ? "0" : "1"}};
    recipe.head = {{"jitter", "0.2"}, {"random", "0"}};
    recipe.removed_keys =
        "steps scales step scale gamma seq_scales sgdr_mult learning_rate_min max_epochs momentum mixup cutmix";
    return recipe;
}

Recipe recipe_for(const Collection& collection, const BaseNetwork& base) {
    Recipe recipe = recipe_for(collection);
    recipe.fits_anchors = !base.is_imported && !base.is_project;  // or the boxes that it knows would be lost
    overrule(recipe.net, {{"decoys", "6"}});
    if (!base.is_imported) return recipe;

    recipe.frozen_stride = 8;
    overrule(recipe.net, {{"batch", "8"},
                          {"learning_rate", "0.001"},
                          {"decay", "0"},
                          {"burn_in", "30"},
                          {"hue", "0.015"},
                          {"mosaic", "1"},
                          {"min_visible", "0.25"}});
    overrule(recipe.head, {{"jitter", "0.05"}, {"resize", "1.5"}});
    if (base.cfg.layers.back().name == "yolo") overrule(recipe.head, {{"loss", "yolov5"}, {"iou_normalizer", "5"}});
    return recipe;
}

std::optional<Size> size_for(const Collection& collection, const BaseNetwork& base) {
    if (base.size || !(base.is_built_in || base.restores_batch_norm)) return base.size;
    constexpr double legible_pixels = 16;  // for all but the smallest fifth of the boxes
    constexpr double step = 32;
    std::vector<double> box_sides;
    int longest_side = 0;
    for (const Photo& photo : collection.photos) {
        longest_side = std::max({longest_side, photo.size.width, photo.size.height});
        for (const Outline& outline : photo.outlines)
            box_sides.push_back(std::sqrt(outline.width() * outline.height()));
    }
    std::ranges::sort(box_sides);
    const double wanted = std::min<double>(legible_pixels / box_sides[box_sides.size() / 5], longest_side);
    const double whole_steps = std::ceil(wanted / step) * step;
    const auto side = static_cast<int>(base.is_built_in ? std::clamp(whole_steps, 128.0, 416.0)
                                                        : std::clamp(whole_steps, 320.0, 640.0));
    return round_to_strides(base.cfg, {side, side}).size;
}

}  // namespace dusknet
