#include "layers/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "layers/lowering.h"

namespace dusknet {
namespace {

bool does_nothing(const Op& op, std::span<const Shape> inputs) {
    return std::visit(Overloaded{
                          [](const Activate& activate) { return activate.activation == Activation::linear; },
                          [](const Affine& affine) { return affine.factor == 1 && affine.offset == 0; },
                          [](const Pool& pool) { return pool.window == Window{}; },
                          [](const Upsample& upsample) { return upsample.factor == 1; },
                          [&](const Concat& /*concat*/) { return inputs.size() == 1; },
                          [&](const Slice& slice) { return slice.shape == inputs[0]; },
                          [&](const Pad& pad) { return pad.shape == inputs[0]; },
                          [&](const Permute& permute) { return permute.order.empty() && permute.shape == inputs[0]; },
                          [](const auto& /*other*/) { return false; },
                      },
                      op);
}

}  // namespace

LayerContext::LayerContext(Lowering& lowering, std::span<const Section> sections, const std::vector<bool>& in_doubt)
    : lowering_(lowering),
      sections_(sections),
      in_doubt_(in_doubt),
      index_(static_cast<int>(lowering.graph.layers.size())),
      keys_(sections[index_], lowering.errors),
      training_keys_(sections[index_], lowering.training_errors) {}

const Proportions& LayerContext::proportions() const { return lowering_.proportions; }

const Graph& LayerContext::graph() const { return lowering_.graph; }

ValueId LayerContext::input() {
    if (in_doubt_[index_]) reads_doubtful_layer_ = true;
    return index_ == 0 ? Graph::input : output_of(index_ - 1);
}

int LayerContext::referred_layer(std::string_view key) {
    keys_.require(key);
    return resolve(key, keys_.integer(key, -1, limits::reference));
}

std::vector<ValueId> LayerContext::sources(std::string_view key) {
    keys_.require(key);
    std::vector<ValueId> values;
    for (const int reference : keys_.integers(key, limits::reference)) {
        values.push_back(output_of(resolve(key, reference)));
    }
    if (values.empty()) fail(key, "names no layers", "list earlier layers, such as -1, 8");
    return values;
}

ParameterId LayerContext::declare(ParameterRole role, int64_t rows, int64_t columns, Storage storage) {
    const double count = static_cast<double>(rows) * static_cast<double>(columns);
    if (count > limits::parameters) {
        fail({}, fmt::format("has {:.0f} parameters, over the limit of {:.0f}", count, limits::parameters),
             "make it smaller");
    }
    return lowering_.graph.declare({index_, role, rows, columns, storage});
}

ValueId LayerContext::emit(Op op, std::vector<ValueId> inputs) {
    std::vector<Shape> shapes(inputs.size());
    std::ranges::transform(inputs, shapes.begin(), [&](ValueId value) { return shape(value); });
    if (does_nothing(op, shapes)) return inputs[0];
    if (std::ssize(graph().nodes) >= limits::ops) {
        fail({}, fmt::format("takes the network over the limit of {} operations", limits::ops), "make it smaller");
    }

    ValueId output = 0;
    try {
        output = lowering_.graph.add(std::move(op), std::move(inputs), index_);
    } catch (const Error& error) {
        misfit("does not fit: " + error.diagnostic().problem, error.diagnostic().remedy);
    }
    check_tensor("gives", shape(output));
    return output;
}

void LayerContext::check_tensor(std::string_view verb, Shape tensor) const {
    if (static_cast<double>(tensor.pixels()) * tensor.channels <= limits::tensor_elements) return;
    misfit(fmt::format("{} {}, over the limit of 2^31 values in a tensor", verb, to_string(tensor)),
           "use a smaller network size or fewer filters");
}

ValueId LayerContext::add_head(Head head, ValueId raw) {
    std::vector<Head>& heads = lowering_.graph.heads;
    if (keys_.guessed()) return raw;
    if (!heads.empty() && head.scale.value_or(0) == 0 && heads.front().classes != head.classes) {
        report(about("classes",
                     fmt::format("has classes={}, but the head on line {} has classes={}", head.classes,
                                 sections_[heads.front().layer].where.line, heads.front().classes),
                     "give every head the same classes"));
    }
    head.layer = index_;
    head.input = raw;
    heads.push_back(std::move(head));
    return raw;
}

void LayerContext::add_output(ValueId value) { lowering_.graph.outputs.push_back(value); }

void LayerContext::fix_size() { lowering_.fixed_size_layer = index_; }

void LayerContext::warn(std::string_view key, const std::string& problem, const std::string& remedy) {
    lowering_.warnings.push_back(about(key, problem, remedy));
}

void LayerContext::report(Diagnostic error) { lowering_.errors.push_back(std::move(error)); }

void LayerContext::fail(std::string_view key, const std::string& problem, const std::string& remedy) const {
    throw Error(about(key, problem, remedy));
}

void LayerContext::misfit(const std::string& problem, const std::string& remedy) const {
    throw Misfit(about({}, problem, remedy));
}

int LayerContext::resolve(std::string_view key, int reference) {
    const int layer = reference < 0 ? index_ + reference : reference;
    if (layer < 0 || layer >= index_) {
        reads_doubtful_layer_ = false;  // this error is certain
        fail(key, fmt::format("is layer {}, so {} in its {} is out of range", index_, reference, key),
             index_ == 0 ? "put the layers that it reads before it"
                         : fmt::format("refer to an earlier layer, from {} to {}", -index_, index_ - 1));
    }
    if (in_doubt_[layer + 1]) reads_doubtful_layer_ = true;
    return layer;
}

ValueId LayerContext::output_of(int layer) {
    // Darknet would pass on half-decoded boxes, which no published network relies on.
    const auto head = std::ranges::find(graph().heads, layer, &Head::layer);
    if (head != graph().heads.end() && !head->outputs_its_input) {
        fail(
            {},
            fmt::format("reads the output of the head on line {}, which is not supported", sections_[layer].where.line),
            "use a [route] to a layer before the head");
    }
    return graph().layers[layer].output;
}

Diagnostic LayerContext::about(std::string_view key, const std::string& problem, const std::string& remedy) const {
    const Section& section = keys_.section();
    return {section.location_of(key), fmt::format("[{}] {}", section.name, problem), remedy};
}

}  // namespace dusknet
