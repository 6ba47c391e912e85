#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/cfg/keys.h"
#include "graph/graph.h"
#include "layers/limits.h"
#include "layers/net.h"

namespace dusknet {

struct Lowering;

/// An Error that another network size might cure.
class Misfit : public Error {
public:
    using Error::Error;
};

/// All that a layer needs to turn its section into ops. Every Error from here has the file and the line.
class LayerContext {
public:
    /// For the next layer of `lowering`. `in_doubt` tells of the image, then of each earlier layer, whether its
    /// shape is only a guess.
    LayerContext(Lowering& lowering, std::span<const Section> sections, const std::vector<bool>& in_doubt);

    Keys& keys() { return keys_; }

    /// For the keys that only training uses, whose mistakes must not keep a network from running.
    Keys& training_keys() { return training_keys_; }
    LayerTraining& training() { return training_; }

    const Proportions& proportions() const;
    const Graph& graph() const;
    Shape shape(ValueId value) const { return graph().shape(value); }
    int index() const { return index_; }

    /// Null for the first layer.
    const Section* previous_section() const { return index_ > 0 ? &sections_[index_ - 1] : nullptr; }

    std::span<const Section> later_sections() const { return sections_.subspan(index_ + 1); }

    /// The output of the previous layer, or the image.
    ValueId input();

    /// The earlier layer that `key` refers to, counting back from this one if it is negative.
    int referred_layer(std::string_view key);

    /// The output of that layer, or of each in a list of them.
    ValueId source(std::string_view key) { return output_of(referred_layer(key)); }
    std::vector<ValueId> sources(std::string_view key);

    /// Declares the next array of the .weights file.
    ParameterId declare(ParameterRole role, int64_t rows, int64_t columns = 1, Storage storage = Storage::as_declared);

    /// Appends an op and returns its output. An op that would do nothing is left out.
    ValueId emit(Op op, std::vector<ValueId> inputs);

    /// Throws if `tensor` is too large. `verb` is what the layer does to it, for the message.
    void check_tensor(std::string_view verb, Shape tensor) const;

    /// Records this layer as a head that reads `raw`, or else the layer's input, and returns that.
    ValueId add_head(Head head, ValueId raw);
    ValueId add_head(Head head) { return add_head(std::move(head), input()); }

    /// Makes `value` one of the results of a network that has no head.
    void add_output(ValueId value);

    /// Says that the layer is made for the present input size alone.
    void fix_size();

    void warn(std::string_view key, const std::string& problem, const std::string& remedy);

    /// An error that is certain, whatever is wrong with earlier layers.
    void report(Diagnostic error);

    /// Throws an Error at the line of `key`. `problem` continues a sentence that starts with "[section]".
    [[noreturn]] void fail(std::string_view key, const std::string& problem, const std::string& remedy) const;

    /// The same for a problem with the width or height of the input.
    [[noreturn]] void misfit(const std::string& problem, const std::string& remedy = {}) const;

    /// Whether a guess went into this layer, so that its failures may be mere consequences of an earlier error.
    bool is_in_doubt() const { return reads_doubtful_layer_ || keys_.guessed(); }

private:
    int resolve(std::string_view key, int reference);
    ValueId output_of(int layer);
    Diagnostic about(std::string_view key, const std::string& problem, const std::string& remedy) const;

    Lowering& lowering_;
    std::span<const Section> sections_;
    const std::vector<bool>& in_doubt_;
    int index_;
    Keys keys_;
    Keys training_keys_;
    LayerTraining training_;
    bool reads_doubtful_layer_ = false;
};

}  // namespace dusknet
