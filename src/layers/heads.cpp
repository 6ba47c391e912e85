#include "layers/heads.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/text.h"

namespace dusknet::layers {
namespace {

/// The numbers of the anchors that this head uses, out of `total`.
std::vector<int> read_mask(Keys& keys, HeadKind kind, int total) {
    if (kind != HeadKind::region && keys.has("mask")) return keys.integers("mask", {0, limits::extent.high});
    std::vector<int> all(total);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

std::vector<Anchor> read_anchors(LayerContext& layer, HeadKind kind, Size scale) {
    Keys& keys = layer.keys();
    const int total = keys.integer("num", 1, limits::extent);
    const std::vector<int> mask = read_mask(keys, kind, total);
    keys.require("anchors");
    const std::vector<float> sides = keys.reals("anchors");
    if (keys.guessed()) return {};

    const size_t wanted = size_t{2} * total;
    const std::string problem =
        fmt::format("has {} in anchors, but num={} needs {}", counted(std::ssize(sides), "number"), total, wanted);
    const std::string remedy = "give a width and a height for each anchor, with decimal points rather than commas";
    const bool doubled = sides.size() >= 2 * wanted;  // as decimal commas would make it
    if (doubled && kind == HeadKind::region) layer.fail("anchors", problem, remedy);
    if (doubled || sides.size() % 2 != 0) layer.warn("anchors", problem, remedy);

    // A mask may go past `num`: published cfgs list more anchors than they count.
    std::vector<Anchor> anchors;
    for (const size_t id : mask) {
        if (2 * id >= std::max(wanted, sides.size())) {
            layer.fail("mask",
                       fmt::format("has {} in its mask, but only {}", id, counted(std::ssize(sides) / 2, "anchor")),
                       "count the anchors from 0");
        }
        if (2 * id + 1 >= sides.size()) layer.fail("anchors", problem, remedy);
        const Anchor anchor{sides[2 * id] / static_cast<float>(scale.width),
                            sides[2 * id + 1] / static_cast<float>(scale.height)};
        if (anchor.width < 0 || anchor.height < 0) layer.fail("anchors", "has a negative anchor", "use sizes above 0");
        anchors.push_back(anchor);
    }
    return anchors;
}

}  // namespace

void read_common_head_keys(Keys& keys) {
    keys.integer("coords", 4, {4, 4});
    keys.ignore("jitter resize random max map");
}

void check_head_input(LayerContext& layer, const HeadInput& input) {
    const int64_t needed = input.repeats * (input.classes + input.others);
    if (input.found == needed || layer.keys().guessed()) return;

    const std::string sum = fmt::format("{} × ({} + {})", counted(input.repeats, input.unit),
                                        counted(input.classes, "class", "classes"), input.others);
    const Section& head = layer.keys().section();
    const Section* feeder = layer.previous_section();
    const Setting* setting = feeder != nullptr ? feeder->find(input.key) : nullptr;
    if (setting == nullptr || parse_integer(setting->value) != input.found) {
        layer.fail("classes",
                   fmt::format("gets {} from the layer before it, but {} needs {}", input.found, sum, needed),
                   fmt::format("set {}={} in the layer that feeds it", input.key, needed));
    }
    const int64_t fitting_classes = input.found / input.repeats - input.others;
    const bool other_classes_fit = input.found % input.repeats == 0 && fitting_classes > 0;
    layer.report({feeder->location_of(input.key),
                  fmt::format("[{0}] before [{1}] has {2}={3}, but {4} needs {2}={5}", feeder->name, head.name,
                              input.key, input.found, sum, needed),
                  other_classes_fit ? fmt::format("change that, or set classes={} on line {}", fitting_classes,
                                                  head.location_of("classes").line)
                                    : ""});
}

ValueId add_anchored_head(LayerContext& layer, Head head, Size scale) {
    read_common_head_keys(layer.keys());
    head.classes = layer.keys().integer("classes", 20, limits::channels);
    head.anchors = read_anchors(layer, head.kind, scale);
    head.boxes_per_cell = static_cast<int>(head.anchors.size());
    check_head_input(layer, {.key = "filters",
                             .found = layer.shape(layer.input()).channels,
                             .repeats = head.boxes_per_cell,
                             .unit = "anchor",
                             .classes = head.classes,
                             .others = head.kind == HeadKind::gaussian_yolo ? 9 : 5});
    return layer.add_head(std::move(head));
}

}  // namespace dusknet::layers
