#include "import/refusals.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "formats/text.h"
#include "import/metadata.h"
#include "import/rules/rules.h"

namespace dusknet::importer {
namespace {

bool is_quantized(const OnnxNode& node) {
    return node.op.ends_with("QuantizeLinear") || node.op.ends_with("Integer") ||
           node.op.find("QLinear") != std::string::npos;
}

/// The nodes that have no layer, though a convolution needs what they give. A node inside a pattern is not one.
std::set<const OnnxNode*> missing_layers(const Translation& translation) {
    std::set<const OnnxNode*> missing;
    const std::vector<const OnnxNode*>& nodes = translation.nodes();
    for (size_t index = nodes.size(); index-- > 0;) {
        const OnnxNode& node = *nodes[index];
        if (translation.is_translated(node) || !translation.is_in_body(node)) continue;
        bool is_needed = true;
        for (const std::string& output : node.outputs) {
            const auto ends_pattern = [&](const OnnxNode* consumer) {
                return translation.is_in_body(*consumer) && !missing.contains(consumer);
            };
            const std::span<const OnnxNode* const> consumers = translation.consumers(output);
            is_needed = is_needed && (consumers.empty() || !std::ranges::all_of(consumers, ends_pattern));
        }
        if (is_needed) missing.insert(&node);
    }
    return missing;
}

/// "" if the node is missing only because an earlier one is.
std::string reason_for(const OnnxNode& node, const Translation& translation) {
    if (!translation.problem(node).empty()) return translation.problem(node);
    if (find_rule(node.op) != nullptr) return {};
    const auto is_missing = [&](const std::string& input) {
        return !input.empty() && std::holds_alternative<Untranslated>(translation.value(input));
    };
    if (!can_evaluate(node.op)) return "is not supported";
    return std::ranges::any_of(node.inputs, is_missing) ? "" : "is supported only after the last convolution";
}

}  // namespace

void refuse_what_cannot_run(const Translation& translation, bool runs_tail) {
    const std::set<const OnnxNode*> missing = missing_layers(translation);
    if (std::ranges::any_of(missing, [](const OnnxNode* node) { return is_quantized(*node); })) {
        const OnnxNode& first =
            **std::ranges::find_if(missing, [](const OnnxNode* node) { return is_quantized(*node); });
        throw Error(fmt::format("has been quantized by another tool, with {} at the node {}", as_one_line(first.op),
                                in_quotes(as_one_line(first.name))),
                    "use the file in floats that it was made from, and `detector quantize` for int8");
    }
    std::map<std::pair<std::string, std::string>, std::vector<const OnnxNode*>> refused;  // by operator and reason
    for (const OnnxNode* node : translation.nodes()) {
        const bool is_in_tail = runs_tail && !translation.is_translated(*node) && !translation.is_in_body(*node);
        if (!missing.contains(node) && (!is_in_tail || can_evaluate(node->op))) continue;
        if (const std::string reason = reason_for(*node, translation); !reason.empty())
            refused[{node->op, reason}].push_back(node);
    }
    if (refused.empty()) return;
    std::string list;
    for (const auto& [what, nodes] : refused) {
        const std::string others = nodes.size() > 1 ? " and " + counted(std::ssize(nodes) - 1, "other") : "";
        list += fmt::format("\n  {}, at the node {}{}, {}", in_quotes(as_one_line(what.first)),
                            in_quotes(as_one_line(nodes.front()->name)), others, as_one_line(what.second));
    }
    throw Error("has nodes that cannot run:" + list);
}

}  // namespace dusknet::importer
