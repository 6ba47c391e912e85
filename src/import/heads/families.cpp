#include "import/heads/families.h"

#include <algorithm>

#include "layers/limits.h"

namespace dusknet::importer {

std::optional<Family> recognise_family(Translation& translation) {
    Evidence evidence{translation, find_levels(translation), {}, {translation.draft(), "", translation.batch()}};
    std::vector<Level>& levels = evidence.levels;
    if (levels.empty() || levels.size() > limits::scales) return std::nullopt;
    if (const Level& finest = levels.front(); levels.size() > 1 && finest.layers(true).empty()) {
        const auto is_whole = [](const Branch& branch) { return branch.view->is_planar(); };
        if (finest.layers(false).size() == 1 && std::ranges::all_of(finest.branches, is_whole)) {
            evidence.prototypes = finest.branches.front().layer;
            levels.erase(levels.begin());
        }
    }
    for (const auto recognise : {recognise_yolov8, recognise_yolov5, recognise_ultralytics_classifier, recognise_yolox,
                                 recognise_yunet, recognise_nanodet}) {
        if (std::optional<Family> family = recognise(evidence)) return family;
    }
    return std::nullopt;
}

void add_to_list(DraftLayer& head, std::string_view key, LayerId layer) {
    auto list = std::ranges::find(head.references, key, &LayerList::key);
    if (list == head.references.end()) list = head.references.insert(list, {std::string(key)});
    list->layers.push_back(layer);
}

bool has_even_lists(const DraftLayer& head, const Evidence& evidence) {
    return std::ranges::all_of(head.references, [&](const LayerList& list) {
        const auto is_like_first = [&](LayerId id) {
            return evidence.channels(id) == evidence.channels(list.layers[0]);
        };
        return list.layers.size() == evidence.levels.size() && std::ranges::all_of(list.layers, is_like_first);
    });
}

}  // namespace dusknet::importer
