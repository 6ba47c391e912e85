#include "train/class_change.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/names.h"
#include "formats/text.h"
#include "runtime/weights_fit.h"

namespace dusknet {
namespace {

/// An array has `boxes` runs of rows, and the classes come last in each.
void copy_rows(const Parameters& old, ParameterId id, int64_t boxes, int old_classes, std::span<const int> namesakes,
               ParameterStore& store) {
    const ParameterSpec& spec = store.specs()[id];
    const int64_t entries = spec.rows / boxes;
    const int64_t first_class = entries - std::ssize(namesakes);
    for (int64_t row = 0; row < spec.rows; ++row) {
        int64_t source = row % entries;
        if (source >= first_class) {
            if (namesakes[source - first_class] == no_namesake) continue;
            source = first_class + namesakes[source - first_class];
        }
        source += row / entries * (first_class + old_classes);
        old.read(id, source * spec.columns, store.array(id).subspan(row * spec.columns, spec.columns));
    }
}

}  // namespace

std::string carry_over_classes(const Parameters& old, const Graph& graph, const ClassChange& change,
                               ParameterStore& store) {
    const Head& head = graph.heads.front();
    const std::vector<ParameterSpec> old_specs = parameters_for_classes(graph, change.old_classes);
    std::vector<ParameterId> changed;
    std::set<int> layers;
    // Not if the classes also decide the width of a branch, or lie cell by cell in a flat output.
    bool has_class_filters = !head.feeder || head.feeder->key == "filters";
    for (ParameterId id = 0; id < std::ssize(old_specs); ++id) {
        if (old_specs[id] == graph.parameters[id]) continue;
        changed.push_back(id);
        layers.insert(old_specs[id].layer);
        has_class_filters &= old_specs[id].columns == graph.parameters[id].columns;
    }

    std::vector<int> namesakes = find_namesakes(change.old_names, change.new_names);
    namesakes.resize(head.classes, no_namesake);
    std::vector<std::string> known;
    if (has_class_filters) {
        for (const ParameterId id : changed) {
            const int64_t boxes =
                (graph.parameters[id].rows - old_specs[id].rows) / (head.classes - change.old_classes);
            copy_rows(old, id, boxes, change.old_classes, namesakes, store);
        }
        for (int id = 0; id < head.classes; ++id) {
            if (namesakes[id] != no_namesake) known.push_back(change.new_names[id]);
        }
    }

    const std::string start =
        fmt::format("is for {}, not {}", counted(change.old_classes, "class", "classes"), head.classes);
    if (std::ssize(known) == head.classes) return start + ", and all of these keep their weights";
    return fmt::format("{}, so the {} are reset (layer{} {}){} and all else is loaded", start,
                       has_class_filters || !head.feeder ? "class scores" : "heads", layers.size() > 1 ? "s" : "",
                       fmt::join(layers, ", "),
                       known.empty() ? "" : fmt::format(", except for {},", fmt::join(known, ", ")));
}

}  // namespace dusknet
