#include "export/nodes.h"

#include <algorithm>
#include <functional>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "export/qdq.h"
#include "export/symbols.h"
#include "graph/fold.h"

namespace dusknet {
namespace {

constexpr int channel_axis = 1;
constexpr int y_axis = 2;
constexpr int x_axis = 3;

int64_t product(std::span<const int64_t> factors) {
    return std::accumulate(factors.begin(), factors.end(), int64_t{1}, std::multiplies());
}

/// Common activations take the spelling that runtimes know how to fuse; the rest are written out.
Symbol activated(Activation kind, const Symbol& x) {
    if (const std::optional<Rectifier> rectifier = as_rectifier(kind); rectifier && kind != Activation::linear) {
        if (rectifier->cap != Rectifier::no_cap) return call("Clip", {x, number(0), number(rectifier->cap)});
        return rectifier->slope == 0 ? call("Relu", {x}) : call("LeakyRelu", {x}, {{"alpha", rectifier->slope}});
    }
    switch (kind) {
        case Activation::elu: return call("Elu", {x});
        case Activation::tanh: return call("Tanh", {x});
        case Activation::hard_sigmoid: return call("HardSigmoid", {x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}});
        case Activation::hard_swish: return x * activated(Activation::hard_sigmoid, x);
        case Activation::gelu_erf: return x * (call("Erf", {x / number(std::numbers::sqrt2_v<float>)}) + 1.0F) * 0.5F;
        case Activation::mish: return x * call("Tanh", {call("Softplus", {x})});
        default: return activate<SymbolMath>(kind, x);
    }
}

std::vector<Attribute> geometry(const Window& window) {
    const auto& [y, x] = window;
    return {{"kernel_shape", Integers{y.taps, x.taps}},
            {"strides", Integers{y.stride, x.stride}},
            {"pads", Integers{y.before, x.before, y.after, x.after}}};
}

/// Darknet pads most pools more at the end, where no window may reach. Runtimes are fastest with even padding.
Slide trimmed(Slide slide, int inputs) {
    const int reached = slide.start(slide.outputs(inputs) - 1) + slide.span() - inputs;
    slide.after = std::max(reached, std::min(slide.before, slide.after));
    return slide;
}

Symbol padded(const Symbol& x, int axis, int before, int after) {
    if (before == 0 && after == 0) return x;
    Integers pads(8);
    pads[axis] = before;
    pads[4 + axis] = after;
    return call("Pad", {x, x.builder->integers(pads)});
}

/// Puts the `points` positions along `axis` on a lattice among `extent` zeros.
Symbol spread(const Symbol& x, int axis, int points, Lattice lattice, int extent) {
    if (lattice.step == 1) return padded(x, axis, lattice.first, extent - lattice.first - points);
    Integers sources(extent, points);  // the zero that is appended below
    for (int point = 0; point < points; ++point) sources[lattice.first + point * lattice.step] = point;
    return gather(padded(x, axis, 0, 1), axis, sources);
}

/// For each output pixel and tap, the pixel that it reads in a padded input of `width` columns.
Integers window_pixels(const Window& window, Shape output, int width) {
    Integers pixels;
    for (int pixel = 0; pixel < output.pixels(); ++pixel) {
        for (int tap = 0; tap < window.taps(); ++tap) {
            const int y = pixel / output.width * window.y.stride + tap / window.x.taps * window.y.dilation;
            const int x = pixel % output.width * window.x.stride + tap % window.x.taps * window.x.dilation;
            pixels.push_back(int64_t{y} * width + x);
        }
    }
    return pixels;
}

/// Moves one axis at a time, because some runtimes know no more than four axes after the batch.
Symbol transposed(Symbol x, const std::vector<int>& dimensions, const std::vector<int>& order,
                  std::optional<QuantParams> qparams) {
    std::vector<int> axes(order.size());
    std::iota(axes.begin(), axes.end(), 0);
    Integers extents(dimensions.begin(), dimensions.end());
    for (int to = 0; to < std::ssize(order); ++to) {
        const auto from = std::find(axes.begin(), axes.end(), order[to]) - axes.begin();
        if (from == to) continue;
        const std::span<const int64_t> all(extents);
        const Integers view{1, product(all.first(to)), product(all.subspan(to, from - to)), all[from],
                            product(all.subspan(from + 1))};
        x = rounded(transpose(rounded(reshape(x, view), qparams), {0, 1, 3, 2, 4}), qparams);
        std::rotate(axes.begin() + to, axes.begin() + from, axes.begin() + from + 1);
        std::rotate(extents.begin() + to, extents.begin() + from, extents.begin() + from + 1);
    }
    return x;
}

/// Writes one node: a call for each op.
struct NodeWriter {
    OnnxBuilder& builder;
    const Parameters& parameters;
    std::vector<Symbol> in;
    std::vector<Shape> in_shapes;
    Shape out;
    bool is_connected = false;
    std::optional<QuantParams> in_qparams;   // of the first input
    std::optional<QuantParams> out_qparams;  // if the next node rounds the output, which nothing else reads

    Symbol parameter(ParameterId id, const Integers& dimensions) const {
        return builder.floats(parameters.values(id, product(dimensions)), dimensions);
    }

    Symbol as_output(const Symbol& x) const { return reshape(x, dimensions_of(out)); }

    Symbol operator()(const Convolution& op) const {
        const FoldedWeights folded(op, in_shapes[0].channels, parameters);
        const auto& [y, x] = op.window;
        const Integers dimensions = is_connected
                                        ? Integers{op.filters, folded.filter_size()}
                                        : Integers{op.filters, in_shapes[0].channels / op.groups, y.taps, x.taps};
        const Symbol bias = op.weight_scales && in_qparams ? integer_bias(builder, folded, *in_qparams)
                                                           : builder.floats(folded.bias(), {op.filters});
        const Symbol weights = op.weight_scales ? byte_weights(builder, folded, dimensions)
                                                : builder.floats(folded.read_all(), dimensions);
        if (is_connected) {
            const Symbol row = rounded(call("Flatten", {in[0]}), in_qparams);
            return as_output(rounded(call("Gemm", {row, weights, bias}, {{"transB", 1}}), out_qparams));
        }
        std::vector<Attribute> attributes = geometry(op.window);
        attributes.push_back({"dilations", Integers{y.dilation, x.dilation}});
        attributes.push_back({"group", op.groups});
        return call("Conv", {in[0], weights, bias}, attributes);
    }

    /// ONNX has no such operator: gathers each pixel's window, and multiplies it by that pixel's matrix.
    Symbol operator()(const LocalConvolution& op) const {
        const auto& [y, x] = op.window;
        const int channels = in_shapes[0].channels;
        const int64_t depth = int64_t{channels} * op.window.taps();
        const Symbol image = padded(padded(in[0], y_axis, y.before, y.after), x_axis, x.before, x.after);
        const Integers pixels = window_pixels(op.window, out, x.before + in_shapes[0].width + x.after);
        const Symbol taps = reshape(gather(reshape(image, {channels, -1}), 1, pixels), {channels, out.pixels(), -1});
        const Symbol windows = reshape(transpose(taps, {1, 0, 2}), {out.pixels(), depth, 1});
        const Symbol sums = call("MatMul", {parameter(op.weights, {out.pixels(), op.filters, depth}), windows});
        const Symbol planar = as_output(transpose(sums, {1, 0, 2}));
        return planar + parameter(op.bias, dimensions_of(out));
    }

    Symbol operator()(const BatchNorm& op) const {
        std::vector<Symbol> inputs = in;
        for (const ParameterId id : {op.scale, op.bias, op.mean, op.variance}) {
            inputs.push_back(parameter(id, {out.channels}));
        }
        return call("BatchNormalization", inputs, {{"epsilon", BatchNorm::epsilon}});
    }

    Symbol operator()(const NormalizeChannels& op) const {
        using Numerator = NormalizeChannels::Numerator;
        Symbol x = in[0];
        if (op.numerator == Numerator::exp_below_max) x = x - call("ReduceMax", {x}, {{"axes", Integers{1}}});
        x = call(op.numerator == Numerator::relu ? "Relu" : "Exp", {x});
        return x / (call("ReduceSum", {x, builder.integers({channel_axis})}) + NormalizeChannels::epsilon);
    }

    Symbol operator()(const Pool& op) const {
        const Shape shape = in_shapes[0];
        const bool is_max = op.kind == Pool::Kind::max;
        if (op.window == Window::covering(shape)) return call(is_max ? "GlobalMaxPool" : "GlobalAveragePool", in);
        const Window window{trimmed(op.window.y, shape.height), trimmed(op.window.x, shape.width)};
        return call(is_max ? "MaxPool" : "AveragePool", in, geometry(window));
    }

    Symbol operator()(const Slice& op) const {
        const Integers whole = dimensions_of(in_shapes[0]);
        const auto along = [&](const Symbol& x, int axis, Lattice lattice, int points) {
            return points == whole[axis] ? x : slice(x, axis, lattice.first, points, lattice.step);
        };
        const Symbol channels = along(in[0], channel_axis, op.channel, out.channels);
        return along(along(channels, y_axis, op.y, out.height), x_axis, op.x, out.width);
    }

    Symbol operator()(const Pad& op) const {
        const Shape part = in_shapes[0];
        const Symbol channels = spread(in[0], channel_axis, part.channels, op.channel, out.channels);
        return spread(spread(channels, y_axis, part.height, op.y, out.height), x_axis, part.width, op.x, out.width);
    }

    Symbol operator()(const Upsample& op) const {
        const auto factor = static_cast<float>(op.factor);
        const Symbol no_region{.builder = &builder};  // an empty name leaves an optional input out
        return call("Resize", {in[0], no_region, builder.floats(std::vector{1.0F, 1.0F, factor, factor}, {4})},
                    {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
    }

    Symbol operator()(const Resize& op) const {
        const Symbol absent{.builder = &builder};
        const std::vector<Symbol> inputs =
            op.scale_x > 0
                ? std::vector{in[0], absent, builder.floats(std::vector{1.0F, 1.0F, op.scale_y, op.scale_x}, {4})}
                : std::vector{in[0], absent, absent, builder.integers(dimensions_of(out))};
        return call("Resize", inputs,
                    {{"mode", op.mode == Resize::Mode::nearest ? "nearest" : "linear"},
                     {"coordinate_transformation_mode", Resize::coordinates_names[static_cast<int>(op.coordinates)]},
                     {"nearest_mode", Resize::rounding_names[static_cast<int>(op.rounding)]}});
    }

    Symbol operator()(const Prelu& op) const {
        if (!op.slopes) return call("LeakyRelu", in, {{"alpha", op.slope}});
        return call("PRelu", {in[0], parameter(*op.slopes, {out.channels, 1, 1})});
    }

    /// Written out, since LayerNormalization came after opset 13.
    Symbol operator()(const LayerNorm& op) const {
        const auto mean = [](const Symbol& x) { return call("ReduceMean", {x}, {{"axes", Integers{channel_axis}}}); };
        const Symbol centred = in[0] - mean(in[0]);
        const Symbol normalised = centred / call("Sqrt", {mean(centred * centred) + op.epsilon});
        const auto [factors, offsets] = fold(op, out.channels, parameters);
        const Symbol scaled = normalised * builder.floats(factors, {out.channels, 1, 1});
        return scaled + builder.floats(offsets, {out.channels, 1, 1});
    }

    Symbol operator()(const Attention& op) const {
        const Symbol areas = reshape(in[0], {op.heads, op.queries(1), op.areas, op.area_pixels(out)});
        const Symbol pixels = transpose(areas, {0, 2, 3, 1});  // [head][area][pixel][channel]
        const Symbol queries = slice(pixels, 3, op.queries(0), op.key_size);
        const Symbol keys = transpose(slice(pixels, 3, op.keys(0), op.key_size), {0, 1, 3, 2});
        const Symbol weights = softmax(call("MatMul", {queries, keys}) * op.scale);
        const Symbol values = call("MatMul", {weights, slice(pixels, 3, op.values(0), op.value_size)});
        return as_output(transpose(values, {0, 3, 1, 2}));
    }

    Symbol operator()(const Softmax& op) const {
        return as_output(softmax(reshape(in[0], {1, op.groups, out.count() / op.groups}) * (1 / op.temperature)));
    }

    Symbol operator()(const Activate& op) const { return activated(op.activation, in[0]); }
    Symbol operator()(const Affine& op) const { return in[0] * op.factor + op.offset; }
    Symbol operator()(const Add& /*op*/) const { return in[0] + in[1]; }
    Symbol operator()(const Multiply& /*op*/) const { return in[0] * in[1]; }
    Symbol operator()(const Concat& /*op*/) const { return concat(in, channel_axis); }
    Symbol operator()(const Permute& op) const {
        return as_output(transposed(in[0], op.dimensions, op.order, in_qparams));
    }
    Symbol operator()(const Quantize& /*op*/) const { return in[0]; }  // as any value that lies on a grid
    Symbol operator()(const Lowered auto& /*op*/) const { throw Error("only a backend's passes make lowered ops"); }
    Symbol operator()(const TrainingOp& /*op*/) const { throw Error("only differentiation makes training ops"); }

    Symbol operator()(const Constant& op) const { return parameter(op.values, dimensions_of(out)); }
};

}  // namespace

std::vector<Symbol> write_nodes(const Graph& graph, const Parameters& parameters, const Symbol& input) {
    std::vector<Symbol> symbols(graph.values.size());
    symbols[Graph::input] = input;
    const std::vector<int> readers = graph.count_readers();
    std::vector<std::optional<QuantParams>> next_qparams(graph.values.size());
    for (const Node& node : graph.nodes) {
        const auto* quantize = std::get_if<Quantize>(&node.op);
        if (quantize != nullptr && readers[node.inputs[0]] == 1) next_qparams[node.inputs[0]] = quantize->qparams;
    }
    for (const Node& node : graph.nodes) {
        NodeWriter writer{.builder = *input.builder,
                          .parameters = parameters,
                          .in_shapes = graph.input_shapes(node),
                          .out = graph.shape(node.output),
                          .is_connected = graph.layers[node.layers.front()].kind == "connected",
                          .in_qparams = node.inputs.empty() ? std::nullopt : graph.values[node.inputs[0]].qparams,
                          .out_qparams = next_qparams[node.output]};
        for (const ValueId value : node.inputs) writer.in.push_back(symbols[value]);
        symbols[node.output] = rounded(std::visit(writer, node.op), graph.values[node.output].qparams);
    }
    return symbols;
}

}  // namespace dusknet
