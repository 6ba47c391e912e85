#include "import/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "layers/limits.h"

namespace dusknet::importer {
namespace {

bool computes_the_same(const DraftLayer& a, const DraftLayer& b) {
    const auto content = [](const DraftLayer& layer) {
        return std::tie(layer.kind, layer.input, layer.settings, layer.references, layer.activation);
    };
    return a.arrays.empty() && b.arrays.empty() && content(a) == content(b);
}

/// The arrays of a scaling, a convolution and a layer norm all start with the offsets, and go on with the factors of
/// each channel in turn.
bool absorb_scaling(DraftLayer& producer, const DraftLayer& scaling) {
    const bool is_linear = producer.has_weights() && producer.activation == "linear";
    if (!is_linear && producer.kind != scaling_kind && producer.kind != "layernorm") return false;
    const auto copy_of = [](const Array& array) { return std::vector(array.floats().begin(), array.floats().end()); };
    std::vector<float> offsets = copy_of(producer.arrays[0]);
    std::vector<float> factors = copy_of(producer.arrays[1]);
    const size_t each = factors.size() / offsets.size();
    for (size_t channel = 0; channel < offsets.size(); ++channel) {
        const float factor = scaling.arrays[1].floats()[channel];
        offsets[channel] = offsets[channel] * factor + scaling.arrays[0].floats()[channel];
        for (float& weight : std::span(factors).subspan(channel * each, each)) weight *= factor;
    }
    producer.arrays = {Array(producer.arrays[0].shape(), std::move(offsets)),
                       Array(producer.arrays[1].shape(), std::move(factors))};
    return true;
}

bool absorb(DraftLayer& producer, const DraftLayer& consumer) {
    if (consumer.kind == scaling_kind) return absorb_scaling(producer, consumer);
    if (consumer.kind != "activation" || producer.activation != "linear") return false;
    producer.activation = consumer.activation;
    return true;
}

/// As when a file multiplies by 6 and then divides by it.
bool is_identity(const DraftLayer& layer) {
    const auto all_near = [](const Array& array, float wanted) {
        return std::ranges::all_of(array.floats(),
                                   [&](float value) { return std::abs(value - wanted) <= wanted * 3e-7F; });
    };
    return layer.kind == scaling_kind && all_near(layer.arrays[0], 0) && all_near(layer.arrays[1], 1);
}

}  // namespace

std::vector<LayerId> DraftLayer::sources() const {
    std::vector<LayerId> all;
    for (const LayerList& list : references) all.insert(all.end(), list.layers.begin(), list.layers.end());
    if (input) all.push_back(*input);
    return all;
}

void DraftLayer::set_for_axes(const std::string& key, double x, double y) {
    settings.push_back({x == y ? key : key + "_x", fmt::format("{}", static_cast<float>(x))});
    if (x != y) settings.push_back({key + "_y", fmt::format("{}", static_cast<float>(y))});
}

Draft::Draft(Shape input) : layers_{{.kind = "activation", .shape = input, .node = "the image"}}, readers_(1) {}

LayerId Draft::add(DraftLayer layer) {
    const LayerId source = layer.sources().back();
    for (const LayerId earlier : readers_[source]) {
        if (computes_the_same(layers_[earlier], layer)) return earlier;
    }
    if (size() >= limits::ops)
        throw Error(fmt::format("takes the network over the limit of {} layers", limits::layers));
    if (!limits::channels.contains(layer.shape.channels) || layer.shape.pixels() < 1 ||
        static_cast<double>(layer.shape.pixels()) * layer.shape.channels > limits::tensor_elements) {
        throw Error("gives " + to_string(layer.shape) + ", which is empty or too large");
    }
    readers_[source].push_back(size());
    readers_.emplace_back();
    layers_.push_back(std::move(layer));
    return size() - 1;
}

std::vector<LayerId> Draft::needed_by(std::span<const LayerId> ends) const {
    std::vector<LayerId> order;
    std::vector<bool> is_placed(layers_.size());
    std::vector<LayerId> path(ends.rbegin(), ends.rend());
    while (!path.empty()) {
        std::optional<LayerId> next;
        for (const LayerId source : layers_[path.back()].sources()) {
            if (!is_placed[source]) next = std::min(source, next.value_or(source));
        }
        if (next) {
            path.push_back(*next);
            continue;
        }
        is_placed[order.emplace_back(path.back())] = true;
        path.pop_back();
    }
    return order;
}

void Draft::merge_layers(std::span<const LayerId> ends) {
    const std::vector<LayerId> order = needed_by(ends);
    std::vector<int> readers(layers_.size());
    for (const LayerId id : order) {
        for (const LayerId source : layers_[id].sources()) ++readers[source];
    }
    std::vector<LayerId> stand_ins(layers_.size());
    std::iota(stand_ins.begin(), stand_ins.end(), 0);
    const auto bypass = [&](LayerId id) {
        stand_ins[id] = *layers_[id].input;
        readers[stand_ins[id]] += readers[id] - 1;
    };
    for (const LayerId id : order) {
        DraftLayer& layer = layers_[id];
        for (LayerList& list : layer.references) {
            for (LayerId& source : list.layers) source = stand_ins[source];
        }
        if (!layer.input) continue;
        const LayerId before = *(layer.input = stand_ins[*layer.input]);
        if (is_identity(layer)) bypass(id);
        if (stand_ins[id] != id || readers[before] != 1 || !absorb(layers_[before], layer)) continue;
        bypass(id);
        if (!is_identity(layers_[before])) continue;
        bypass(before);
        stand_ins[id] = stand_ins[before];
    }
}

std::string comma_list(std::span<const int64_t> numbers) { return fmt::format("{}", fmt::join(numbers, ",")); }

}  // namespace dusknet::importer
