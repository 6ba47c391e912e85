#include "int8/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/files/checksum.h"
#include "formats/text.h"
#include "heads/heads.h"
#include "layers/parts.h"

namespace dusknet {
namespace {

// Files hold these names and the fingerprints of these descriptions, so to change either is to make a new version.

std::string name_of(const Op& op) {
    return std::visit(Overloaded{[](const Convolution&) { return "convolution"; },
                                 [](const Activate&) { return "activation"; }, [](const Add&) { return "sum"; },
                                 [](const Multiply&) { return "product"; }, [](const Affine&) { return "affine"; },
                                 [](const Pool&) { return "pool"; }, [](const auto&) { return "other"; }},
                      op);
}

std::string description_of(const Window& window) {
    const auto of = [](const Slide& s) { return fmt::format("{} {} {} {}", s.taps, s.stride, s.before, s.dilation); };
    return of(window.y) + " " + of(window.x);
}

std::string settings_of(const Op& op) {
    return std::visit(
        Overloaded{
            [](const Convolution& c) { return fmt::format("{} {}", description_of(c.window), c.groups); },
            [](const Pool& p) { return fmt::format("{} {}", description_of(p.window), only_moves_values(p)); },
            [](const Activate& a) { return std::string(layers::activation_name(a)); },
            [](const NormalizeChannels& n) { return std::string(layers::activation_name(n)); },
            [](const LocalConvolution& l) { return description_of(l.window); },
            [](const Softmax& s) { return fmt::format("{} {:.4f}", s.groups, s.temperature); },
            [](const Affine& a) { return fmt::format("{:.4f} {:.4f}", a.factor, a.offset); },
            [](const Slice& s) { return fmt::format("{} {} {}", s.channel.first, s.y.first, s.x.first); },
            [](const Prelu& p) { return fmt::format("{:.4f} {}", p.slope, p.slopes.has_value()); },
            [](const LayerNorm& n) { return fmt::format("{:.3e}", n.epsilon); },
            [](const Attention& a) { return fmt::format("{} {} {} {:.4f}", a.heads, a.key_size, a.areas, a.scale); },
            [](const Resize& r) {
                return fmt::format("{} {} {}", static_cast<int>(r.mode), static_cast<int>(r.coordinates),
                                   static_cast<int>(r.rounding));
            },
            [](const auto&) { return std::string(); }},
        op);
}

/// Covers what a layer computes and from what, but neither the cfg's spelling nor its settings for training and NMS.
std::vector<uint32_t> fingerprints_of(const Graph& graph) {
    std::vector<std::string> texts(graph.layers.size());
    for (const Node& node : graph.nodes) {
        const auto [channels, height, width] = graph.shape(node.output);
        texts[node.layers.front()] += fmt::format("{}({}) of {} is {} {} {};", name_of(node.op), settings_of(node.op),
                                                  fmt::join(node.inputs, " "), channels, height, width);
    }
    for (const Head& head : graph.heads) texts[head.layer] += fingerprint_of(head);
    std::vector<uint32_t> fingerprints(texts.size());
    for (size_t layer = 0; layer < texts.size(); ++layer) {
        const std::string context =
            fmt::format("{} {}", graph.shape(Graph::input).channels, graph.layers[layer].output);
        fingerprints[layer] = Checksum().add_values(context).add_values(texts[layer]).value();
    }
    return fingerprints;
}

constexpr const char* input_name = "input";  // its grid is kept with the first layer

/// Grids go by layer, kind of op and order, because a layer may leave out at one size an op that it needs at another.
std::vector<std::optional<QuantParams>> qparams_by_value(const Graph& graph, const Int8File& file) {
    std::map<std::pair<int, std::string>, size_t> taken;
    const auto next = [&](int layer, const std::string& op) -> std::optional<QuantParams> {
        const auto found = file.layers[layer].all_qparams.find(op);
        const size_t index = taken[{layer, op}]++;
        if (found == file.layers[layer].all_qparams.end() || index >= found->second.size()) return std::nullopt;
        return found->second[index];
    };
    std::vector<std::optional<QuantParams>> all_qparams(graph.values.size());
    all_qparams[Graph::input] = next(0, input_name);
    for (const Node& node : graph.nodes) {
        all_qparams[node.output] =
            only_moves_values(node.op) ? all_qparams[node.inputs[0]] : next(node.layers.front(), name_of(node.op));
    }
    return all_qparams;
}

}  // namespace

std::vector<float> channel_scales(const std::vector<int8_t>& exponents) {
    std::vector<float> factors(exponents.size());
    std::ranges::transform(exponents, factors.begin(), channel_scale);
    return factors;
}

std::vector<ParameterId*> float_arrays_of(Op& op) {
    using Ids = std::vector<ParameterId*>;
    return std::visit(Overloaded{[](LocalConvolution& local) {
                                     return Ids{&local.weights, &local.bias};
                                 },
                                 [](BatchNorm& norm) {
                                     return Ids{&norm.scale, &norm.bias, &norm.mean, &norm.variance};
                                 },
                                 [](Prelu& prelu) { return prelu.slopes ? Ids{&*prelu.slopes} : Ids{}; },
                                 [](LayerNorm& norm) {
                                     Ids ids;
                                     if (norm.scale) ids.push_back(&*norm.scale);
                                     if (norm.bias) ids.push_back(&*norm.bias);
                                     return ids;
                                 },
                                 [](Constant& constant) { return Ids{&constant.values}; }, [](auto&) { return Ids{}; }},
                      op);
}

Int8File outline_int8_file(const Graph& graph, const std::vector<QuantParams>& all_qparams) {
    const std::vector<uint32_t> fingerprints = fingerprints_of(graph);
    Int8File file{.size = graph.shape(Graph::input).size()};
    for (size_t layer = 0; layer < fingerprints.size(); ++layer) {
        file.layers.push_back({.kind = graph.layers[layer].kind, .fingerprint = fingerprints[layer]});
    }
    file.layers.front().all_qparams[input_name] = {all_qparams[Graph::input]};
    for (const Node& node : with_folded_norms(graph).nodes) {
        if (only_moves_values(node.op)) continue;
        file.layers[node.layers.front()].all_qparams[name_of(node.op)].push_back(all_qparams[node.output]);
    }
    return file;
}

Int8Network::Int8Network(Int8File file, Location where) : file_(std::move(file)), where_(std::move(where)) {
    for (const Int8Layer& layer : file_.layers) {
        for (const auto& array : layer.arrays) arrays_.push_back(array.get());
    }
}

void Int8Network::check_fit(const Graph& graph, const std::string& cfg) const {
    const auto refuse = [&](const std::string& difference) {
        throw Error(where_, fmt::format("was made for another network than {}: {}", cfg, difference),
                    "use the cfg that it was quantized with");
    };
    if (file_.layers.size() != graph.layers.size()) {
        refuse(fmt::format("it has {}, not {}", counted(std::ssize(file_.layers), "layer"), graph.layers.size()));
    }
    if (graph.shape(Graph::input).size() != file_.size) refuse("it is for a size of " + to_string(file_.size));
    const std::vector<uint32_t> fingerprints = fingerprints_of(graph);
    for (size_t index = 0; index < fingerprints.size(); ++index) {
        const Int8Layer& stored = file_.layers[index];
        const std::string& kind = graph.layers[index].kind;
        if (stored.kind != kind) refuse(fmt::format("its layer {} is [{}], not [{}]", index, stored.kind, kind));
        if (stored.fingerprint != fingerprints[index]) refuse(fmt::format("layer {} [{}] differs", index, kind));
    }
}

Graph Int8Network::quantized(Graph graph, Rounding rounding) const {
    graph = with_folded_norms(std::move(graph));
    claim_arrays(graph);
    std::vector<bool> in_floats;
    in_floats.reserve(file_.layers.size());
    for (const Int8Layer& layer : file_.layers) in_floats.push_back(layer.in_floats);
    return with_rounding(graph, qparams_by_value(graph, file_), in_floats, rounding);
}

/// Points the ops at the file's arrays, which lie in the order of the nodes.
void Int8Network::claim_arrays(Graph& graph) const {
    const std::vector<ParameterSpec> declared = std::exchange(graph.parameters, {});
    for (Node& node : graph.nodes) {
        const int layer = node.layers.front();
        const auto claim = [&](ParameterRole role, int64_t rows, int64_t columns = 1) {
            const ParameterId id = graph.declare({layer, role, rows, columns});
            if (id < std::ssize(arrays_) && arrays_[id]->rows == rows && arrays_[id]->columns == columns) return id;
            throw unusable(layer);
        };
        const auto claim_like = [&](ParameterId id) {
            return claim(declared[id].role, declared[id].rows, declared[id].columns);
        };
        for (ParameterId* id : float_arrays_of(node.op)) *id = claim_like(*id);
        if (auto* convolution = std::get_if<Convolution>(&node.op)) {
            convolution->folded_norm.reset();
            convolution->weights = claim_like(convolution->weights);
            if (arrays_[convolution->weights]->has_bytes()) {
                convolution->weight_scales = claim(ParameterRole::scale, convolution->filters);
            }
            convolution->bias = claim(ParameterRole::bias, convolution->filters);
        }
    }
}

void Int8Network::undo_equalization(int layer, Tensor& output) const {
    const std::vector<int8_t>& exponents = file_.layers[layer].exponents;
    if (exponents.empty()) return;
    if (std::ssize(exponents) != output.shape.channels) throw unusable(layer);
    const int64_t pixels = output.shape.pixels();
    for (int channel = 0; channel < output.shape.channels; ++channel) {
        const float factor = channel_scale(exponents[channel]);
        for (float& value : std::span(output.values).subspan(channel * pixels, pixels)) value /= factor;
    }
}

void Int8Network::read(ParameterId id, int64_t first, std::span<float> values) const {
    std::visit([&](const auto& stored) { std::copy_n(stored.begin() + first, values.size(), values.begin()); },
               arrays_.at(id)->values);
}

Error Int8Network::unusable(int layer) const {
    return {where_, fmt::format("does not have the arrays that layer {} needs", layer),
            "use the cfg that it was quantized with"};
}

}  // namespace dusknet
