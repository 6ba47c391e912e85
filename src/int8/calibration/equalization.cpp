#include "int8/calibration/equalization.h"

#include <algorithm>
#include <cmath>

#include "core/disjoint_sets.h"
#include "graph/fold.h"
#include "int8/calibration/ranges.h"
#include "int8/network.h"

namespace dusknet {
namespace {

constexpr float largest_scale = 32;  // a still fainter channel may only be faint in the calibration images
constexpr float margin = 1.25F;      // for images that excite a channel more than those of the calibration

/// The channels of all values, in sets that must have one scale.
class TiedChannels {
public:
    explicit TiedChannels(const Graph& graph) : graph_(graph), firsts_(firsts_of(graph)), sets_(count()) {
        fix(Graph::input);
        for (const ValueId output : graph.outputs) fix(output);
        for (const Node& node : graph.nodes) tie_across(node);
    }

    int count() const { return firsts_.back() + 1; }
    int set_of(ValueId value, int channel) { return static_cast<int>(sets_.find(firsts_[value] + channel)); }

    /// The set of those that can have no scale.
    int fixed() { return static_cast<int>(sets_.find(firsts_.back())); }

private:
    static std::vector<int> firsts_of(const Graph& graph) {
        std::vector<int> firsts{0};
        for (const TensorType& value : graph.values) firsts.push_back(firsts.back() + value.shape.channels);
        return firsts;
    }

    void fix(ValueId value) {
        for (int member = firsts_[value]; member < firsts_[value + 1]; ++member) sets_.join(member, fixed());
    }

    /// Ties the channels of `part` to those of `whole` that lie on `lattice`.
    void tie(ValueId part, ValueId whole, Lattice lattice = {}) {
        for (int channel = 0; channel < graph_.shape(part).channels; ++channel) {
            sets_.join(set_of(part, channel), set_of(whole, lattice.first + channel * lattice.step));
        }
    }

    /// A scale passes through ops that commute with a positive factor. Any other op fixes its channels.
    void tie_across(const Node& node) {
        const ValueId output = node.output;
        const auto pass = [&](bool factor_passes) {
            for (const ValueId input : node.inputs) factor_passes ? tie(input, output) : fix(input);
            if (!factor_passes) fix(output);
        };
        std::visit(Overloaded{[](const Convolution&) {},
                              [&](const Activate& op) {
                                  const std::optional<Rectifier> rectifier = as_rectifier(op.activation);
                                  pass(rectifier && rectifier->cap == Rectifier::no_cap);
                              },
                              [&](const Slice& op) { tie(output, node.inputs[0], op.channel); },
                              [&](const Multiply&) {
                                  tie(node.inputs[0], output);
                                  fix(node.inputs[1]);
                              },
                              [&](const Concat&) {
                                  int first = 0;
                                  for (const ValueId input : node.inputs) {
                                      tie(input, output, {.first = first});
                                      first += graph_.shape(input).channels;
                                  }
                              },
                              [&]<class Kind>(const Kind&) { pass(is_one_of<Kind, Add, Pool, Upsample, Resize>); }},
                   node.op);
    }

    const Graph& graph_;
    std::vector<int> firsts_;  // by value, and then one member that stands for a fixed channel
    DisjointSets sets_;
};

/// The convolutions that read a set of channels.
struct Readers {
    double energy = 0;            // their squared weights, by which they magnify an error of rounding
    bool mixes_channels = false;  // its weights share one scale too, so the channel gets the root of its room
};

class Equalizer {
public:
    Equalizer(const Graph& graph, const Parameters& parameters, const std::vector<Observation>& observations)
        : graph_(graph), observations_(observations), tied_(graph), readers_(tied_.count()) {
        for (const Node& node : graph.nodes) {
            if (const auto* op = std::get_if<Convolution>(&node.op)) add_reader(*op, node.inputs[0], parameters);
        }
    }

    ScaleExponents choose() {
        ScaleExponents exponents;
        for (const TensorType& value : graph_.values) exponents.emplace_back(value.shape.channels);
        const std::vector<Interval> spans = shared_spans(graph_, observations_, exponents);
        const std::vector<bool> rounded =
            rounded_values(graph_, std::vector<bool>(graph_.layers.size()), Rounding::between_kernels);

        std::vector<float> factors(tied_.count(), INFINITY);  // by set
        for (ValueId value = 0; value < std::ssize(exponents); ++value) {
            if (!rounded[value]) continue;
            const Interval span = best_span(value, spans[value]);
            for (int channel = 0; channel < std::ssize(exponents[value]); ++channel) {
                float& factor = factors[tied_.set_of(value, channel)];
                factor = std::min(factor, factor_within(span, value, channel));
            }
        }
        for (ValueId value = 0; value < std::ssize(exponents); ++value) {
            for (int channel = 0; channel < std::ssize(exponents[value]); ++channel) {
                const float factor = factors[tied_.set_of(value, channel)];
                if (std::isinf(factor)) continue;  // it is never rounded
                exponents[value][channel] = static_cast<int8_t>(std::log2(factor) * scale_steps_per_octave);
            }
        }
        return exponents;
    }

private:
    void add_reader(const Convolution& op, ValueId input, const Parameters& parameters) {
        const int channels = graph_.shape(input).channels;
        const int per_filter = channels / op.groups;
        const FoldedWeights folded(op, channels, parameters);
        std::vector<float> weights(folded.filter_size());
        std::vector<float> squares(weights.size() * op.groups);  // [channel][tap]
        for (int filter = 0; filter < op.filters; ++filter) {
            folded.read({filter, filter + 1}, weights);
            float* sums = squares.data() + filter / (op.filters / op.groups) * weights.size();
            for (size_t index = 0; index < weights.size(); ++index) sums[index] += weights[index] * weights[index];
        }
        for (int index = 0; index < std::ssize(squares); ++index) {
            Readers& readers = readers_[tied_.set_of(input, index / op.window.taps())];
            readers.energy += squares[index];
            readers.mixes_channels |= per_filter > 1;
        }
    }

    /// The scale that a channel can have if its tensor's grid covers `span`.
    float factor_within(Interval span, ValueId value, int channel) {
        const int set = tied_.set_of(value, channel);
        if (set == tied_.fixed()) return 1;
        const auto ratio = [](float limit, float reach) { return reach == 0 ? INFINITY : limit / reach; };
        const Interval seen = observations_[value].channels[channel];
        if (seen.low == 0 && seen.high == 0) return 1;  // always 0 here, but of unknown size in other images
        const float room = std::min(ratio(span.low, seen.low), ratio(span.high, seen.high));
        const float wanted = readers_[set].mixes_channels ? std::sqrt(room) : room;
        return std::clamp(std::min(wanted, room / margin), 1.0F, largest_scale);
    }

    /// After a leaky ReLU the span's negative side is short, which leaves no room for a scale to channels that are
    /// mostly negative. Stretching that side can lower the total error.
    Interval best_span(ValueId value, Interval seen) {
        const auto error_within = [&](Interval span) {
            double error = 0;
            for (int channel = 0; channel < graph_.shape(value).channels; ++channel) {
                const double step = (span.high - span.low) / factor_within(span, value, channel);
                error += readers_[tied_.set_of(value, channel)].energy * step * step;
            }
            return error;
        };
        Interval best = seen;
        for (const float stretch : {1.4F, 2.0F, 2.8F, 4.0F, 5.6F, 8.0F, 11.0F}) {
            const Interval span{seen.low * stretch, seen.high};
            if (error_within(span) < error_within(best)) best = span;
        }
        return best;
    }

    const Graph& graph_;
    const std::vector<Observation>& observations_;
    TiedChannels tied_;
    std::vector<Readers> readers_;  // by set
};

}  // namespace

ScaleExponents equalize_channels(const Graph& graph, const Parameters& parameters,
                                 const std::vector<Observation>& observations) {
    return Equalizer(graph, parameters, observations).choose();
}

}  // namespace dusknet
