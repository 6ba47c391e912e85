#include <algorithm>

#include "layers/parts.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

/// The elements at which an earlier output meets the previous one: the channels that both have, and the pixels of the
/// smaller, spread evenly over the larger.
struct Overlap {
    Shape shape;
    Lattice in_source;
    Lattice in_sum;
};

Overlap overlap_of(LayerContext& layer, Shape source, Shape sum) {
    if (source.width / sum.width != source.height / sum.height ||
        sum.width / source.width != sum.height / source.height) {
        layer.misfit("does not fit: cannot add " + to_string(source) + " to " + to_string(sum));
    }
    return {{std::min(source.channels, sum.channels), std::min(source.height, sum.height),
             std::min(source.width, sum.width)},
            {.step = std::max(1, source.width / sum.width)},
            {.step = std::max(1, sum.width / source.width)}};
}

/// The overlap's elements of `value`, which lie on `lattice`, times `factor`, as a tensor of the shape `sum`.
ValueId spread(LayerContext& layer, ValueId value, Lattice lattice, float factor, const Overlap& overlap, Shape sum) {
    value = layer.emit(Slice{.shape = overlap.shape, .y = lattice, .x = lattice}, {value});
    value = layer.emit(Affine{.factor = factor}, {value});
    return layer.emit(Pad{.shape = sum, .y = overlap.in_sum, .x = overlap.in_sum}, {value});
}

/// Multiplies term i by its learned weight: one number, or one for each channel.
void weigh(LayerContext& layer, std::vector<ValueId>& terms, int each, std::string_view normalization) {
    const int count = static_cast<int>(terms.size());
    ValueId weights = layer.emit(Constant{{count, each, 1}, layer.declare(ParameterRole::scale, count, each)}, {});
    if (normalization == "softmax") {
        weights = layer.emit(NormalizeChannels{NormalizeChannels::Numerator::exp_below_max}, {weights});
    } else if (normalization != "none") {
        constexpr float least = 0.001F;
        weights = layer.emit(Activate{Activation::relu}, {layer.emit(Affine{.offset = -least}, {weights})});
        weights = layer.emit(NormalizeChannels{}, {layer.emit(Affine{.offset = least}, {weights})});
    }
    for (int i = 0; i < count; ++i) {
        const ValueId weight = layer.emit(Permute{.shape = {each, 1, 1}}, {take_channels(layer, weights, i, 1)});
        terms[i] = layer.emit(Multiply{}, {terms[i], weight});
    }
}

}  // namespace

/// Adds earlier outputs to the previous one, whose shape it keeps.
ValueId shortcut(LayerContext& layer) {
    Keys& keys = layer.keys();
    const float alpha = keys.real("alpha", 1);
    const float beta = keys.real("beta", 1);
    const std::string_view weights = keys.choice("weights_type", {"none", "per_feature", "per_layer", "per_channel"});
    const std::string_view normalization =
        keys.choice("weights_normalization", {"none", "relu", "avg_relu", "softmax"});
    const Op activation = read_activation(layer, "linear");
    const std::vector<ValueId> sources = layer.sources("from");

    std::vector<ValueId> terms{layer.input()};
    const Shape shape = layer.shape(terms[0]);
    if (alpha != 1) {  // only where the first source overlaps
        const Overlap overlap = overlap_of(layer, layer.shape(sources[0]), shape);
        terms[0] = layer.emit(Add{}, {terms[0], spread(layer, terms[0], overlap.in_sum, alpha - 1, overlap, shape)});
    }
    for (const ValueId source : sources) {
        const Overlap overlap = overlap_of(layer, layer.shape(source), shape);
        terms.push_back(spread(layer, source, overlap.in_source, beta, overlap, shape));
    }
    if (weights != "none") weigh(layer, terms, weights == "per_channel" ? shape.channels : 1, normalization);

    ValueId sum = terms[0];
    for (size_t i = 1; i < terms.size(); ++i) sum = layer.emit(Add{}, {sum, terms[i]});
    return layer.emit(activation, {sum});
}

}  // namespace dusknet::layers
