#include "heads/kind.h"

#include <fmt/core.h>

#include <utility>

#include "formats/text.h"

namespace dusknet {
namespace {

void check_feeder(LayerContext& layer, const Head& head, const FeederSize& size) {
    const Shape input = layer.shape(layer.input());
    const int64_t found = size.key == "filters" ? input.channels : input.count();
    const int64_t needed = size.for_classes(head.classes);
    if (found == needed || layer.keys().guessed()) return;

    const std::string sum = fmt::format("{} × ({} + {})", counted(size.repeats, size.unit),
                                        counted(head.classes, "class", "classes"), size.others);
    const Section& section = layer.keys().section();
    const Section* feeder = layer.previous_section();
    const Setting* setting = feeder != nullptr ? feeder->find(size.key) : nullptr;
    if (setting == nullptr || parse_integer(setting->value) != found) {
        layer.fail("classes", fmt::format("gets {} from the layer before it, but {} needs {}", found, sum, needed),
                   fmt::format("set {}={} in the layer that feeds it", size.key, needed));
    }
    const int64_t fitting_classes = found / size.repeats - size.others;
    const bool other_classes_fit = found % size.repeats == 0 && fitting_classes > 0;
    layer.report({feeder->location_of(size.key),
                  fmt::format("[{0}] before [{1}] has {2}={3}, but {4} needs {2}={5}", feeder->name, section.name,
                              size.key, found, sum, needed),
                  other_classes_fit ? fmt::format("change that, or set classes={} on line {}", fitting_classes,
                                                  section.location_of("classes").line)
                                    : ""});
}

}  // namespace

ValueId heads::add_head(LayerContext& layer, Head head) {
    if (head.feeder) check_feeder(layer, head, *head.feeder);
    return layer.add_head(std::move(head));
}

Graph with_scales_joined(Graph graph) {
    std::vector<Head> separate = std::exchange(graph.heads, {});
    std::vector<ValueId> tables;
    for (auto head = separate.begin(); head != separate.end(); ++head) {
        if (head->scale) {
            const Shape raw = graph.shape(head->input);
            const Permute flatten{
                {static_cast<int>(raw.count()), 1, 1}, {raw.channels, raw.height, raw.width}, {1, 2, 0}};
            tables.push_back(graph.add(flatten, {head->input}, head->layer));
            if (head + 1 != separate.end() && head[1].layer == head->layer) continue;
            head->input = graph.add(Concat{}, std::exchange(tables, {}), head->layer);
        }
        graph.heads.push_back(std::move(*head));
    }
    graph.outputs.clear();
    for (const Head& head : graph.heads) graph.outputs.push_back(head.input);
    return graph;
}

}  // namespace dusknet
