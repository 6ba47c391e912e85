#include "import/translation.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/error.h"
#include "import/rules/rules.h"

namespace dusknet::importer {
namespace {

constexpr int64_t most_folded_values = int64_t{1} << 28;

Shape image_shape(const Integers& input, bool channels_last) {
    const auto extent = [&](int axis) { return static_cast<int>(input[axis]); };
    return channels_last ? Shape{extent(3), extent(1), extent(2)} : Shape{extent(1), extent(2), extent(3)};
}

/// A head takes the mean of its bins with a convolution or a product of one filter, which is no layer.
Stage stage_of(const OnnxNode& node, const OnnxFile& file, const OnnxNode* before) {
    const auto weights = node.inputs.size() > 1 ? file.constants.find(node.inputs[1]) : file.constants.end();
    constexpr int64_t most_bins = 256;
    const bool is_small =
        weights != file.constants.end() && weights->second.rank() > 0 && weights->second.count() <= most_bins;
    const bool follows_bins = before != nullptr && (before->op == "Softmax" || before->op == "Transpose");
    if (is_small && follows_bins && weights->second.count() == std::ranges::max(weights->second.shape()))
        return Stage::tail;
    if (node.op.starts_with("Conv") || node.op == "QLinearConv") return Stage::convolutions;
    return node.op == "Gemm" || (node.op == "MatMul" && weights != file.constants.end()) ? Stage::dense_layers
                                                                                         : Stage::tail;
}

}  // namespace

Integers Similarities::shape() const {
    Integers extents = rows.shape;
    extents.back() = columns.shape[columns.rank() - 2];
    return extents;
}

Similarities Similarities::transposed() const {
    const Normalised other = normalised == Normalised::along_rows ? Normalised::along_columns : Normalised::along_rows;
    return {columns, rows, scale, normalised == Normalised::no ? normalised : other};
}

Translation::Translation(const OnnxFile& file, const Integers& input, bool channels_last, bool spares_decoding)
    : file_(file),
      draft_(image_shape(input, channels_last)),
      batch_(input[0]),
      spares_decoding_(spares_decoding),
      values_(file.constants.begin(), file.constants.end()),
      stages_(file.nodes.size(), Stage::tail),
      problems_(file.nodes.size()) {
    const FeatureView image = FeatureView::of_layer(Draft::image, draft_[Draft::image].shape, batch_);
    values_[file.inputs.front().name] = channels_last ? image.transposed({0, 2, 3, 1}) : image;
    find_live_nodes();
    for (const OnnxNode* node : nodes_) {
        std::vector<Value> results;
        try {
            results = translate(*node);
        } catch (const Error& error) {
            problems_[index_of(*node)] = error.diagnostic().problem;
        }
        results.resize(node->outputs.size(), Untranslated{});
        for (size_t index = 0; index < results.size(); ++index) {
            count_against_limit(results[index]);
            values_.insert_or_assign(node->outputs[index], std::move(results[index]));
        }
    }
}

void Translation::find_live_nodes() {
    for (const OnnxNode& node : file_.nodes) {
        for (const std::string& output : node.outputs) {
            if (!output.empty()) producers_[output] = &node;
        }
    }
    std::vector<bool> is_live(file_.nodes.size());
    for (const Port& output : file_.outputs) {
        if (const OnnxNode* node = producer(output.name)) is_live[index_of(*node)] = true;
    }
    for (size_t index = file_.nodes.size(); index-- > 0;) {
        const OnnxNode& node = file_.nodes[index];
        if (!is_live[index]) continue;
        nodes_.push_back(&node);
        if (!node.inputs.empty())
            stages_[index] = std::min(stages_[index], stage_of(node, file_, producer(node.inputs[0])));
        for (const std::string& input : node.inputs) {
            consumers_[input].push_back(&node);
            const OnnxNode* before = producer(input);
            if (before == nullptr) continue;
            is_live[index_of(*before)] = true;
            stages_[index_of(*before)] = std::min(stages_[index_of(*before)], stages_[index]);
        }
    }
    std::reverse(nodes_.begin(), nodes_.end());
}

std::vector<Value> Translation::translate(const OnnxNode& node) {
    NodeContext context(*this, node);
    if (context.has_only_constants()) {
        if (!can_evaluate(node.op)) return {};
        std::vector<Array> results = evaluate(node, context.constants());
        return {results.begin(), results.end()};
    }
    if (std::optional<FeatureView> whole = complete_pattern(context)) return {*std::move(whole)};
    const auto is_missing = [&](const std::string& input) {
        return !input.empty() && std::holds_alternative<Untranslated>(value(input));
    };
    const Rule rule = find_rule(node.op);
    if (rule == nullptr || std::ranges::any_of(node.inputs, is_missing)) return {};
    return rule(context);
}

void Translation::count_against_limit(const Value& value) {
    if (const auto* array = std::get_if<Array>(&value)) folded_values_ += array->count();
    if (const auto* view = std::get_if<FeatureView>(&value))
        folded_values_ += std::ssize(view->channels()) * std::ssize(view->scales);
    if (folded_values_ > most_folded_values)
        throw Error(fmt::format("its nodes compute constants of more than {} values, the limit", most_folded_values));
}

const Value& Translation::value(const std::string& name) const {
    static const Value nothing = Untranslated{};
    const auto found = values_.find(name);
    return found == values_.end() ? nothing : found->second;
}

bool Translation::is_translated(const OnnxNode& node) const {
    return !node.outputs.empty() && !std::holds_alternative<Untranslated>(value(node.outputs.front()));
}

const OnnxNode* Translation::producer(const std::string& name) const {
    const auto found = producers_.find(name);
    return found == producers_.end() ? nullptr : found->second;
}

std::span<const OnnxNode* const> Translation::consumers(const std::string& name) const {
    const auto found = consumers_.find(name);
    if (found == consumers_.end()) return {};
    return found->second;
}

}  // namespace dusknet::importer
