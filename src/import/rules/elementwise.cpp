// The operators that work on each element, or on each pixel's channels.

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <utility>

#include "core/error.h"
#include "graph/activation.h"
#include "import/rules/rules.h"
#include "layers/limits.h"

namespace dusknet::importer::rules {
namespace {

/// Applies `change`, from a layer to a layer, to the node's first input.
template <class Change>
Results for_each_element(NodeContext& context, const Change& change) {
    const FeatureView view = context.elements();
    return {view.showing(change(context.channels_of(view)))};
}

Results activated(NodeContext& context, std::string_view name) {
    return for_each_element(context, [&](LayerId input) { return context.activate(input, name); });
}

/// Files in half precision round their constants.
bool is_near(float value, float wanted) { return std::abs(value - wanted) <= 5e-4F * std::abs(wanted); }

Results with_constant(NodeContext& context, size_t variable) {
    const std::string& op = context.node.op;
    const Array& constant = context.constant(1 - variable);
    if (op == "Div" && variable == 1) throw Error("divides by the output of a layer");
    const auto as_factor = [&](float value) { return op == "Div" ? 1 / value : value; };
    const bool multiplies = op == "Mul" || op == "Div";
    if (multiplies && constant.count() == 1) {  // an attention takes such a factor for its own
        if (const auto* similarities = context.get_if<Similarities>(variable)) {
            if (similarities->normalised != Similarities::Normalised::no) throw Error("scales attention weights");
            return {Similarities{similarities->rows, similarities->columns,
                                 similarities->scale * as_factor(constant.floats()[0])}};
        }
        FeatureView view = context.view(variable);
        view.factor *= as_factor(constant.floats()[0]);
        if (!view.is_image() && constant.rank() <= view.rank() &&
            context.translation.stage(context.node) != Stage::tail)
            return {view};
    }
    const FeatureView view = context.elements(variable);
    std::vector<float> values = by_channel(view, constant);
    for (float& value : values) value = op == "Sub" && variable == 0 ? -value : as_factor(value);
    const float other = multiplies ? 0 : (op == "Sub" && variable == 1 ? -1 : 1);
    const LayerId input = context.channels_of(view);
    return {view.showing(multiplies ? context.scale(input, values, {&other, 1})
                                    : context.scale(input, {&other, 1}, values))};
}

LayerId combine(NodeContext& context, LayerId first, LayerId second) {
    const std::string& op = context.node.op;
    DraftLayer layer{.kind = op == "Mul" ? "sam" : "shortcut",
                     .input = first,
                     .shape = context.shape(first),
                     .references = {{"from", {second}}},
                     .activation = "linear"};
    if (op == "Sub") layer.settings = {{"beta", "-1"}};
    return context.add(std::move(layer));
}

LayerId spread_like(NodeContext& context, LayerId input, LayerId other) {
    const auto [width, height] = context.shape(other).size();
    const Shape shape{context.shape(input).channels, height, width};
    if (context.shape(input) == shape) return input;
    return context.add({"resize", input, shape, {{"mode", "nearest"}}, {{"like", {other}}}});
}

LayerId repeated(NodeContext& context, LayerId part, LayerId whole) {
    if (context.shape(part).channels != context.shape(whole).channels)
        part = context.with_channels(Integers(context.shape(whole).channels, Channel::id(part, 0)));
    return spread_like(context, part, whole);
}

/// For two images of which one is smaller.
LayerId broadcast(NodeContext& context, LayerId first, LayerId second) {
    const bool first_is_whole = context.shape(first).count() >= context.shape(second).count();
    const auto [whole, part] = first_is_whole ? std::pair(first, second) : std::pair(second, first);
    const Shape all = context.shape(whole);
    const Shape some = context.shape(part);
    for (const auto extent : {&Shape::channels, &Shape::height, &Shape::width}) {
        if (some.*extent != 1 && some.*extent != all.*extent)
            throw Error(fmt::format("cannot repeat {} over {}", to_string(some), to_string(all)));
    }
    if (context.node.op != "Mul" || some == all) {
        const LayerId copies = repeated(context, part, whole);
        return first_is_whole ? combine(context, whole, copies) : combine(context, copies, whole);
    }
    DraftLayer layer{"scale_channels", part, all, {}, {{"from", {whole}}}, "linear"};
    if (some != Shape{all.channels, 1, 1})
        layer.settings = {{some == Shape{1, all.height, all.width} ? "scale_wh" : "broadcast", "1"}};
    return context.add(std::move(layer));
}

/// Whether broadcasting makes `whole`'s shape of `part`'s, by repeating it along the axes of pixels alone.
bool is_stretched(const FeatureView& part, const FeatureView& whole) {
    for (int axis = 0; axis < part.rank(); ++axis) {
        if (part.shape[axis] != 1 && part.shape[axis] != whole.shape[axis]) return false;
    }
    return true;
}

FeatureView of_two_views(NodeContext& context, const FeatureView& first, const FeatureView& second) {
    if (first.shape == second.shape && first.subaxes == second.subaxes && first.grid() == second.grid())
        return first.showing(combine(context, context.channels_of(first), context.channels_of(second)));
    // A layer that is one pixel may have come without the axes of an image.
    const auto image_of = [&](const FeatureView& view) {
        Integers shape = view.shape;
        if (shape.size() < 4) shape.insert(shape.begin(), 4 - shape.size(), 1);
        return context.image_of(view.reshaped(shape));
    };
    if (first.is_planar() && second.is_planar() && first.rank() == second.rank() &&
        first.channel_shape() == second.channel_shape() && second.pixels() == 1 && is_stretched(second, first)) {
        return first.showing(broadcast(context, context.channels_of(first), context.channels_of(second)));
    }
    if (std::max(first.rank(), second.rank()) != 4) throw Error("combines tensors that are arranged differently");
    return context.view_of(broadcast(context, image_of(first), image_of(second)));
}

}  // namespace

std::vector<float> by_channel(const FeatureView& view, const Array& constant) {
    if (constant.rank() > view.rank()) throw Error("has a constant with more axes than its input");
    if (constant.count() == 1) return {constant.floats()[0]};
    for (int back = 1; back <= constant.rank(); ++back) {
        const int64_t extent = constant.shape()[constant.rank() - back];
        const int axis = view.rank() - back;
        if (extent != 1 && (extent != view.shape[axis] || !view.is_channel_axis(axis)))
            throw Error("has a constant of " + shape_text(constant.shape()) + ", which differs from pixel to pixel");
    }
    const std::vector<std::optional<Array>> arguments{constant, Array({view.rank()}, view.channel_shape())};
    const Array all = evaluate({.op = "Expand", .opset = 13, .outputs = {""}}, arguments).front();
    return {all.floats().begin(), all.floats().end()};
}

Results arithmetic(NodeContext& context) {
    if (context.node.inputs.size() == 2) {
        if (context.get_if<Array>(0) != nullptr) return with_constant(context, 1);
        if (context.get_if<Array>(1) != nullptr) return with_constant(context, 0);
    }
    if (context.node.op == "Div") throw Error("divides by the output of a layer");
    FeatureView result = context.elements();
    for (size_t input = 1; input < context.node.inputs.size(); ++input)
        result = of_two_views(context, result, context.elements(input));
    return {result};
}

Results negate(NodeContext& context) {
    return for_each_element(context, [&](LayerId input) { return context.scale(input, -1); });
}

Results expand(NodeContext& context) {
    const FeatureView& view = context.view();
    const std::span<const int64_t> wanted = context.constant(1).integers();
    if (std::ssize(wanted) != view.rank()) throw Error("adds axes");
    Integers shape = view.shape;
    for (int axis = 0; axis < view.rank(); ++axis) {
        if (shape[axis] == 1) shape[axis] = wanted[axis];
    }
    if (shape == view.shape) return {view};
    const LayerId input = context.image();
    const auto fits = [](int64_t side) { return limits::input_side.contains(side); };
    const std::optional<LayerId> like =
        shape[0] == view.shape[0] && shape[1] == view.shape[1] && fits(shape[2]) && fits(shape[3])
            ? layer_of_size(context.draft(), {static_cast<int>(shape[3]), static_cast<int>(shape[2])})
            : std::nullopt;
    if (!like) throw Error("repeats its input in a way that no layer does");
    return {context.view_of(spread_like(context, input, *like))};
}

Results activation(NodeContext& context) {
    static const std::map<std::string_view, std::string_view> names{
        {"Elu", "elu"},   {"Gelu", "gelu_erf"},    {"HardSwish", "hard_swish"}, {"Mish", "mish"},
        {"Relu", "relu"}, {"Sigmoid", "logistic"}, {"Swish", "swish"},          {"Tanh", "tanh"}};
    if (context.node.real("alpha", 1) != 1) throw Error("has an alpha other than 1");
    return activated(context, context.node.text("approximate", "none") == "tanh" ? "gelu" : names.at(context.node.op));
}

Results leaky_relu(NodeContext& context) {
    const float slope = context.node.real("alpha", 0.01F);
    if (slope == as_rectifier(Activation::leaky)->slope) return activated(context, "leaky");
    if (slope == as_rectifier(Activation::relie)->slope) return activated(context, "relie");
    return for_each_element(context, [&](LayerId input) {
        return context.add({"prelu", input, context.shape(input), {{"slope", fmt::format("{}", slope)}}});
    });
}

Results prelu(NodeContext& context) {
    const FeatureView view = context.elements();
    std::vector<float> slopes = by_channel(view, context.constant(1));
    slopes.resize(view.channels().size(), slopes.front());
    const LayerId input = context.channels_of(view);
    const Array weights({context.shape(input).channels}, std::move(slopes));
    return {view.showing(
        context.add({.kind = "prelu", .input = input, .shape = context.shape(input), .arrays = {weights}}))};
}

Results hard_sigmoid(NodeContext& context) {
    const float alpha = context.node.real("alpha", 0.2F);
    const float beta = context.node.real("beta", 0.5F);
    const float factor = std::abs(6 * alpha - 1) < 1e-6F ? 1 : 6 * alpha;
    return for_each_element(context, [&](LayerId input) {
        return context.activate(context.scale(input, factor, 6 * beta - 3), "hard_sigmoid");
    });
}

Results clip(NodeContext& context) {
    const OnnxNode& node = context.node;
    if (node.op != "Clip" && node.inputs.size() != 2) throw Error("needs a layer and one number");
    const float low = node.op == "Min" ? -FLT_MAX : context.scalar(1, node.real("min", -FLT_MAX));
    const float high = context.scalar(node.op == "Min" ? 1 : 2, node.real("max", FLT_MAX));
    if (low == 0 && is_near(high, 6)) return activated(context, "relu6");
    if (!(low < high)) throw Error("has no room between its limits");
    return for_each_element(context, [&](LayerId input) {
        // An activation of the input less `offset`, in units of `unit`.
        const auto in_units = [&](std::string_view name, float unit, float offset) {
            return context.scale(context.activate(context.scale(input, 1 / unit, -offset / unit), name), unit, offset);
        };
        constexpr float no_limit = 65504;  // the largest half-precision number
        if (low <= -no_limit && high >= no_limit) return input;
        if (high >= no_limit) return in_units("relu", 1, low);
        if (low <= -no_limit) return in_units("relu", -1, high);
        return in_units("hardtan", (high - low) / 2, (high + low) / 2);
    });
}

Results batch_norm(NodeContext& context) {
    const FeatureView view = context.elements();
    const int64_t channels = std::ssize(view.channels());
    const auto statistic = [&](size_t input) {
        if (view.rank() < 2 || view.channel_shape()[1] != channels || context.constant(input).count() != channels ||
            view.shape[1] != channels) {
            throw Error("does not have one value for each channel");
        }
        return context.constant(input).floats();
    };
    const std::array statistics{statistic(1), statistic(2), statistic(3), statistic(4)};
    const auto& [scale, bias, mean, variance] = statistics;
    const double epsilon = context.node.real("epsilon", 1e-5F);
    std::vector<float> factors(channels);
    std::vector<float> offsets(channels);
    for (int64_t channel = 0; channel < channels; ++channel) {
        const double factor = scale[channel] / std::sqrt(variance[channel] + epsilon);
        factors[channel] = static_cast<float>(factor);
        offsets[channel] = static_cast<float>(bias[channel] - factor * mean[channel]);
    }
    return {view.showing(context.scale(context.channels_of(view), factors, offsets))};
}

FeatureView normalised(NodeContext& context, const FeatureView& view, int64_t axis, float epsilon) {
    const int64_t channels = std::ssize(view.channels());
    const int within = axis_within(axis, view.rank());
    if (!view.is_channel_axis(within) || view.shape[within] != channels)
        throw Error("normalises over something other than the channels of a pixel");
    const LayerId input = context.channels_of(view);
    return view.showing(context.add(
        {.kind = "layernorm",
         .input = input,
         .shape = context.shape(input),
         .settings = {{"epsilon", fmt::format("{}", epsilon)}},
         .arrays = {Array({channels}, std::vector(channels, 0.0F)), Array({channels}, std::vector(channels, 1.0F))}}));
}

Results layer_norm(NodeContext& context) {
    const FeatureView& input = context.view();
    const int axis = axis_within(context.node.integer("axis", -1), input.rank());
    if (product(std::span(input.shape).subspan(axis + 1)) != 1) throw Error("normalises over several axes");
    const FeatureView view = normalised(context, input, axis, context.node.real("epsilon", 1e-5F));
    const std::vector<float> offsets = context.has(2) ? by_channel(view, context.constant(2)) : std::vector{0.0F};
    return {view.showing(context.scale(context.channels_of(view), by_channel(view, context.constant(1)), offsets))};
}

}  // namespace dusknet::importer::rules
