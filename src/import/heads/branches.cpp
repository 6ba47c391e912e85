#include "import/heads/branches.h"

#include <algorithm>
#include <set>
#include <utility>

namespace dusknet::importer {
namespace {

void add_branches(std::vector<Level>& levels, const Draft& draft, const FeatureView& view, const OnnxNode* node) {
    for (const auto& [grid, table] : view.scales) {
        auto level = std::ranges::find(levels, grid, &Level::grid);
        if (level == levels.end()) level = levels.insert(level, {grid});
        std::optional<LayerId> previous;
        for (const int64_t channel : table.integers()) {
            const LayerId shown = Channel::layer(channel);
            const bool is_logistic = draft[shown].kind == "activation" && draft[shown].activation == "logistic";
            const LayerId layer = is_logistic ? draft[shown].sources().front() : shown;
            if (std::exchange(previous, shown) != shown) {
                level->branches.push_back(
                    {layer, {}, is_logistic || (node != nullptr && node->op == "Sigmoid"), &view, node});
            }
            level->branches.back().channels.push_back(Channel::id(layer, Channel::index(channel)));
        }
    }
}

}  // namespace

std::vector<LayerId> Level::layers(bool logistic) const {
    std::vector<LayerId> found;
    for (const Branch& branch : branches) {
        if (branch.is_logistic == logistic && std::ranges::count(found, branch.layer) == 0)
            found.push_back(branch.layer);
    }
    return found;
}

const Branch* Level::find(const std::function<bool(const Branch&)>& is_wanted) const {
    const auto found = std::ranges::find_if(branches, is_wanted);
    return found == branches.end() ? nullptr : &*found;
}

std::vector<Level> find_levels(const Translation& translation) {
    std::vector<Level> levels;
    const auto leave = [&](const std::string& value, const OnnxNode* node) {
        if (const FeatureView* view = translation.view(value)) add_branches(levels, translation.draft(), *view, node);
    };
    for (const OnnxNode* node : translation.nodes()) {
        if (translation.is_translated(*node) || translation.is_in_body(*node)) continue;
        for (const std::string& input : node->inputs) leave(input, node);
    }
    for (const Port& output : translation.file().outputs) leave(output.name, nullptr);
    std::ranges::sort(levels, {}, [](const Level& level) { return -int64_t{level.grid.width} * level.grid.height; });
    return levels;
}

const OnnxNode* find_after(const Translation& translation, const OnnxNode* start, std::string_view op,
                           const std::function<bool(const OnnxNode&)>& is_wanted) {
    if (start == nullptr) return nullptr;
    for (std::set open{start}; !open.empty(); open.erase(open.begin())) {  // in the order of the file
        const OnnxNode& node = **open.begin();
        if (node.op == op && (!is_wanted || is_wanted(node))) return &node;
        for (const std::string& output : node.outputs) {
            if (output.empty()) continue;
            const std::span<const OnnxNode* const> consumers = translation.consumers(output);
            open.insert(consumers.begin(), consumers.end());
        }
    }
    return nullptr;
}

const Array* constant_operand(const Translation& translation, const OnnxNode* node) {
    if (node == nullptr) return nullptr;
    for (const std::string& input : node->inputs) {
        const Array* constant = translation.constant(input);
        if (constant != nullptr && !constant->is_integer() && constant->count() > 0) return constant;
    }
    return nullptr;
}

}  // namespace dusknet::importer
