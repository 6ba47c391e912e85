#include "import/evaluator/evaluator.h"

#include <unordered_map>

#include "import/evaluator/call.h"

namespace dusknet::importer {
namespace {

const Operator* find_operator(std::string_view name) {
    static const auto operators = [] {
        std::unordered_map<std::string_view, const Operator*> all;
        for (const auto table : {elementwise_operators(), indexing_operators(), movement_operators(),
                                 product_operators(), reduction_operators(), selection_operators()}) {
            for (const Operator& entry : table) all[entry.name] = &entry;
        }
        return all;
    }();
    const auto found = operators.find(name);
    return found == operators.end() ? nullptr : found->second;
}

}  // namespace

bool can_evaluate(std::string_view op) { return find_operator(op) != nullptr; }

std::vector<Array> evaluate(const OnnxNode& node, Arguments arguments) {
    const Operator* found = find_operator(node.op);
    require(found != nullptr, "is not supported");
    const Call call{node, arguments};
    std::vector<Array> results = found->one != nullptr ? std::vector{found->one(call)} : found->several(call);
    for (size_t i = results.size(); i < node.outputs.size(); ++i)
        require(node.outputs[i].empty(), "has more outputs than are supported");
    results.resize(node.outputs.size());
    return results;
}

}  // namespace dusknet::importer
