#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "import/feature_view.h"
#include "import/onnx/file.h"

namespace dusknet::importer {

/// The product of queries and keys, on its way to becoming an [attention].
struct Similarities {
    enum class Normalised { no, along_rows, along_columns };

    FeatureView rows;  // [...][pixel][feature], as are the columns
    FeatureView columns;
    float scale = 1;
    Normalised normalised = Normalised::no;

    Integers shape() const;
    Similarities transposed() const;
};

/// What no layer gives. That is a fault only if a convolution needs it; otherwise its node belongs to the tail.
struct Untranslated {};

using Value = std::variant<Array, FeatureView, Similarities, Untranslated>;

/// Where a node stands: up to the last convolution, where it must become a layer; from there up to the last dense
/// layer, where it may; or after that.
enum class Stage { convolutions, dense_layers, tail };

/// What a file's nodes come to for an input of one shape.
class Translation {
public:
    /// `input` has four axes, and its channels are the second, or the last if `channels_last`. If it
    /// `spares_decoding`, the nodes after the last layers stay as they are, for a head to be recognised by.
    Translation(const OnnxFile& file, const Integers& input, bool channels_last, bool spares_decoding);

    const OnnxFile& file() const { return file_; }
    Draft& draft() { return draft_; }
    const Draft& draft() const { return draft_; }
    int64_t batch() const { return batch_; }

    /// Those that an output depends on, in order.
    const std::vector<const OnnxNode*>& nodes() const { return nodes_; }

    const Value& value(const std::string& name) const;
    const Array* constant(const std::string& name) const { return std::get_if<Array>(&value(name)); }
    const FeatureView* view(const std::string& name) const { return std::get_if<FeatureView>(&value(name)); }
    bool is_translated(const OnnxNode& node) const;

    /// Null for the input and the weights.
    const OnnxNode* producer(const std::string& name) const;
    std::span<const OnnxNode* const> consumers(const std::string& name) const;

    Stage stage(const OnnxNode& node) const { return stages_[index_of(node)]; }
    bool is_spared(const OnnxNode& node) const { return spares_decoding_ && stage(node) == Stage::tail; }
    bool is_in_body(const OnnxNode& node) const { return stage(node) == Stage::convolutions; }

    /// Why the node has no layer although its inputs have, or "".
    const std::string& problem(const OnnxNode& node) const { return problems_[index_of(node)]; }

private:
    size_t index_of(const OnnxNode& node) const { return &node - file_.nodes.data(); }
    void find_live_nodes();
    std::vector<Value> translate(const OnnxNode& node);
    void count_against_limit(const Value& value);

    const OnnxFile& file_;
    Draft draft_;
    int64_t batch_;
    bool spares_decoding_;
    std::vector<const OnnxNode*> nodes_;
    std::unordered_map<std::string, Value> values_;
    std::unordered_map<std::string, const OnnxNode*> producers_;
    std::unordered_map<std::string, std::vector<const OnnxNode*>> consumers_;
    std::vector<Stage> stages_;
    std::vector<std::string> problems_;
    int64_t folded_values_ = 0;
};

}  // namespace dusknet::importer
