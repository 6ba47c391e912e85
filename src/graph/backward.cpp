#include "graph/backward.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/error.h"

// One rule for each op. A rule is given the delta at the op's output, and emits the ops that pass it on.

namespace dusknet {
namespace {

class BackwardWriter {
public:
    BackwardWriter(Graph forward, const std::vector<bool>& trained)
        : graph_(std::move(forward)), trained_(trained), deltas_(trained.size()) {}

    TrainingGraph write() && {
        const std::vector<Node> backwards(graph_.nodes.rbegin(), graph_.nodes.rend());
        node_.layers = backwards.front().layers;
        int index = 0;
        for (const ValueId output : std::exchange(graph_.outputs, {})) {
            graph_.outputs.push_back(emit(LossGradient{index++}, {output}));
            if (trained_[output]) add_delta(output, graph_.outputs.back());
        }
        for (const Node& node : backwards) {
            if (!deltas_[node.output] || is_only_forward(node)) continue;
            node_ = node;
            delta_ = *deltas_[node.output];
            std::visit([&](const auto& op) { back(op); }, node.op);
        }
        emit_postponed();
        return {std::move(graph_), std::move(transpositions_)};
    }

private:
    bool is_only_forward(const Node& node) const {
        const size_t layer = node.layers.front();
        return layer < graph_.layers.size() && graph_.layers[layer].training.only_forward;
    }

    ValueId input(size_t index = 0) const { return node_.inputs[index]; }
    Shape shape(ValueId value) const { return graph_.shape(value); }

    ValueId emit(Op op, std::vector<ValueId> inputs) {
        return graph_.add(std::move(op), std::move(inputs), node_.layers.front());
    }

    /// An op over all images makes each wait for the others. So those whose result nothing needs go together, at a
    /// point where the images must meet anyway.
    void postpone(Op op, std::vector<ValueId> inputs) {
        postponed_.push_back({.op = std::move(op), .inputs = std::move(inputs), .layers = node_.layers});
    }

    void emit_postponed() {
        for (const Node& node : std::exchange(postponed_, {})) {
            graph_.outputs.push_back(graph_.add(node.op, node.inputs, node.layers.front()));
        }
    }

    void add_delta(ValueId value, ValueId delta) {
        deltas_[value] = deltas_[value] ? emit(Add{}, {delta, *deltas_[value]}) : delta;
    }

    /// Gives input `index` the delta that `make` emits, if it needs one.
    template <class Make>
    void give(size_t index, const Make& make) {
        if (trained_[input(index)]) add_delta(input(index), make());
    }

    void pass(Op op, std::vector<ValueId> inputs) {
        give(0, [&] { return emit(std::move(op), std::move(inputs)); });
    }

    void back(const FusedConvolution& op) { back(op, op.post_ops.max_pool); }

    void back(const Convolution& op, const std::optional<Window>& max_pool = {}) {
        std::vector<ValueId> inputs{delta_, input()};
        if (max_pool) inputs.push_back(node_.output);
        postpone(WeightGradient{op.window, op.groups, op.weights, max_pool}, inputs);
        if (op.bias) postpone(ArrayGradient{*op.bias}, {reduce({op.filters, 1, 1}, {delta_})});
        give(0, [&] { return transposed_convolution(op); });
    }

    ValueId transposed_convolution(Convolution op) {
        const Shape wanted = shape(input());
        auto& [y, x] = op.window;
        ValueId delta = delta_;
        if (y.stride * x.stride > 1 && (op.groups > 1 || y.dilation * x.dilation > 1)) {
            // With zeros between the deltas, the stride is as good as 1.
            const Shape spread{op.filters, std::max(wanted.height, shape(delta).height * y.stride),
                               std::max(wanted.width, shape(delta).width * x.stride)};
            delta = emit(Pad{spread, {}, {.step = std::exchange(y.stride, 1)}, {.step = std::exchange(x.stride, 1)}},
                         {delta});
        }
        const Transposition& reverse = transpositions_.emplace_back(op, wanted, shape(delta));
        const ParameterSpec weights = reverse.weights_spec();
        delta = emit(Convolution{static_cast<int>(weights.rows), reverse.window, op.groups, graph_.declare(weights)},
                     {delta});
        return shape(delta) == wanted ? delta : emit(DepthToSpace{wanted, y.stride, x.stride}, {delta});
    }

    void back(const LocalConvolution& op) {
        postpone(ArrayGradient{op.bias}, {delta_});
        graph_.outputs.push_back(emit(LocalGradient{op.window, op.weights}, {delta_, input()}));
        give(0, [&] { return graph_.outputs.back(); });
    }

    void back(const Constant& op) { postpone(ArrayGradient{op.values}, {delta_}); }

    void back(const Normalise& op) {
        const ValueId sums = emit(NormSums{op.activation}, {delta_, input(), input(1)});
        emit_postponed();
        const ValueId terms = emit(NormTerms{op.norm, shape(input()).pixels()}, {sums, input(1)});
        graph_.outputs.push_back(terms);
        pass(NormGradient{op.activation}, {delta_, input(), terms});
    }

    void back(const Activate& op) {
        // If nothing else reads a rectifier's input, it can be fused into the op before it.
        pass(ActivationGradient{op.activation}, {delta_, as_rectifier(op.activation) ? node_.output : input()});
    }

    void back(const Prelu& op) {
        const Shape per_channel{shape(delta_).channels, 1, 1};
        const ValueId above = emit(ActivationGradient{Activation::relu}, {delta_, input()});
        const ValueId below = emit(Add{}, {emit(Affine{.factor = -1}, {above}), delta_});
        if (op.slopes) postpone(ArrayGradient{*op.slopes}, {reduce(per_channel, {below, input()})});
        give(0, [&] {
            const ValueId sloped = op.slopes ? emit(Multiply{}, {below, emit(Constant{per_channel, *op.slopes}, {})})
                                             : emit(Affine{.factor = op.slope}, {below});
            return emit(Add{}, {sloped, above});
        });
    }

    void back(const LayerNorm& op) {
        const Shape per_channel{shape(delta_).channels, 1, 1};
        ValueId delta = delta_;
        if (op.bias) postpone(ArrayGradient{*op.bias}, {reduce(per_channel, {delta_})});
        if (op.scale) {
            const ValueId unscaled = emit(LayerNorm{op.epsilon}, {input()});
            postpone(ArrayGradient{*op.scale}, {reduce(per_channel, {delta_, unscaled})});
            delta = emit(Multiply{}, {delta_, emit(Constant{per_channel, *op.scale}, {})});
        }
        pass(LayerNormGradient{op.epsilon}, {delta, input()});
    }

    void back(const Pool& op) {
        const Shape whole = shape(input());
        if (op.kind == Pool::Kind::mean && op.window == Window::covering(whole)) {
            pass(Broadcast{whole}, {emit(Affine{.factor = 1 / static_cast<float>(whole.pixels())}, {delta_})});
        } else {
            pass(PoolGradient{op.kind == Pool::Kind::max, op.window}, {delta_, input()});
        }
    }

    void back(const Add& /*op*/) {
        for (const size_t index : {0, 1}) give(index, [&] { return delta_; });
    }

    void back(const Multiply& /*op*/) {
        give(1, [&] { return reduce(shape(input(1)), {delta_, input()}); });
        pass(Multiply{}, {delta_, input(1)});
    }

    void back(const Concat& /*op*/) {
        int channel = 0;
        for (size_t index = 0; index < node_.inputs.size(); ++index) {
            const Shape part = shape(input(index));
            give(index, [&] { return emit(Slice{part, {.first = channel}}, {delta_}); });
            channel += part.channels;
        }
    }

    void back(const Upsample& op) {
        const Pool mean{Pool::Kind::mean, Window::square({.taps = op.factor, .stride = op.factor})};
        pass(Affine{.factor = static_cast<float>(op.factor * op.factor)}, {emit(mean, {delta_})});
    }

    void back(const Permute& op) {
        Permute inverse{shape(input()), op.dimensions, op.order};
        for (int axis = 0; axis < std::ssize(op.order); ++axis) {
            inverse.dimensions[axis] = op.dimensions[op.order[axis]];
            inverse.order[op.order[axis]] = axis;
        }
        pass(inverse, {delta_});
    }

    /// y * (delta - the group's sum of y * delta) / temperature
    void back(const Softmax& op) {
        const Permute as_groups{.shape = {op.groups, static_cast<int>(shape(delta_).count() / op.groups), 1}};
        const ValueId y = emit(as_groups, {node_.output});
        const ValueId products = emit(Multiply{}, {emit(as_groups, {delta_}), y});
        const ValueId sums = emit(Affine{.factor = -1}, {reduce({op.groups, 1, 1}, {products})});
        const ValueId scaled = emit(Add{}, {products, emit(Multiply{}, {y, sums})});
        pass(Permute{.shape = shape(delta_)}, {emit(Affine{.factor = 1 / op.temperature}, {scaled})});
    }

    void back(const NormalizeChannels& op) {
        pass(ChannelNormGradient{op.numerator == NormalizeChannels::Numerator::relu}, {delta_, input(), node_.output});
    }

    void back(const Affine& op) { pass(Affine{.factor = op.factor}, {delta_}); }
    void back(const Slice& op) { pass(Pad{shape(input()), op.channel, op.y, op.x}, {delta_}); }
    void back(const Pad& op) { pass(Slice{shape(input()), op.channel, op.y, op.x}, {delta_}); }
    void back(const Resize& op) { pass(ResizeGradient{op, shape(input())}, {delta_}); }
    void back(const Attention& op) { pass(AttentionGradient{op}, {delta_, input()}); }
    void back(const Dropout& op) { pass(op, {delta_}); }

    void back(const TrainingOp& op) {
        std::visit([&](const auto& kind) { back(kind); }, op);
    }

    template <class Other>
    void back(const Other& /*op*/) {
        static_assert(
            is_one_of<Other, FusedAdd, Chain, BatchNorm, Quantize> || std::is_constructible_v<TrainingOp, Other>,
            "an op needs a rule");
        throw Error("no delta should reach this op");
    }

    /// The product of one or two factors, summed down to `wanted`.
    ValueId reduce(Shape wanted, std::vector<ValueId> factors) {
        if (shape(factors[0]) != wanted) return emit(Reduce{wanted}, std::move(factors));
        return factors.size() == 1 ? factors[0] : emit(Multiply{}, std::move(factors));
    }

    Graph graph_;
    const std::vector<bool>& trained_;
    std::vector<std::optional<ValueId>> deltas_;  // by forward value, as summed so far
    std::vector<Transposition> transpositions_;
    std::vector<Node> postponed_;
    Node node_;  // the one whose rule is running
    ValueId delta_ = 0;
};

}  // namespace

TrainingGraph append_backward_pass(Graph forward, const std::vector<bool>& trained) {
    return BackwardWriter(std::move(forward), trained).write();
}

}  // namespace dusknet
