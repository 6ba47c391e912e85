// The operators that slide a window: convolutions and pools, and the padding before them.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "formats/text.h"
#include "graph/window.h"
#include "import/rules/rules.h"
#include "layers/limits.h"

namespace dusknet::importer::rules {
namespace {

std::vector<int> bounded(const Integers& values, std::string_view what, size_t count, Bounds bounds) {
    const auto fits = [&](int64_t value) { return bounds.contains(value); };
    if (values.size() != count || !std::ranges::all_of(values, fits))
        throw Error(fmt::format("needs {} {} from {} to {}", count, what, bounds.low, bounds.high));
    return {values.begin(), values.end()};
}

/// As the node states it, whatever `auto_pad` says.
Window stated_window(const OnnxNode& node, const Integers& kernel) {
    const std::vector<int> taps = bounded(kernel, "sides of a kernel", 2, limits::extent);
    const std::vector<int> strides = bounded(node.integers("strides", {1, 1}), "strides", 2, limits::extent);
    const std::vector<int> dilations = bounded(node.integers("dilations", {1, 1}), "dilations", 2, limits::extent);
    const std::vector<int> pads = bounded(node.integers("pads", Integers(4)), "pads", 4, limits::padding);
    const auto along = [&](int axis) {
        return Slide{taps[axis], strides[axis], pads[axis], pads[axis + 2], taps[axis] > 1 ? dilations[axis] : 1};
    };
    return {along(0), along(1)};
}

Window window_of(const OnnxNode& node, const Integers& kernel, Shape input) {
    Window window = stated_window(node, kernel);
    const std::string rule = node.text("auto_pad", "NOTSET");
    if (!rule.starts_with("SAME")) return window;
    for (const auto& [slide, side] : {std::pair(&window.y, input.height), std::pair(&window.x, input.width)}) {
        const int total = std::max(0, (divide_up(side, slide->stride) - 1) * slide->stride + slide->span() - side);
        slide->before = rule == "SAME_LOWER" ? total - total / 2 : total / 2;
        slide->after = total - slide->before;
    }
    return window;
}

KeyValue pads_of(const Window& window) {
    return {"pads", comma_list(Integers{window.y.before, window.x.before, window.y.after, window.x.after})};
}

bool is_even(const Window& window) { return window.y == window.x && window.y.before == window.y.after; }

LayerId convolve(NodeContext& context, LayerId input, const Window& window, int groups, const Array& weights,
                 Array bias) {
    const Shape in = context.shape(input);
    const auto filters = static_cast<int>(weights.shape()[0]);
    const int dilation = std::max(window.y.dilation, window.x.dilation);
    if (window.y.taps > 1 && window.x.taps > 1 && window.y.dilation != window.x.dilation)
        throw Error("has a different dilation along each axis");
    DraftLayer layer{.kind = "convolutional",
                     .input = input,
                     .shape = {filters, window.y.outputs(in.height), window.x.outputs(in.width)},
                     .settings = {{"filters", std::to_string(filters)}},
                     .activation = "linear",
                     .arrays = {std::move(bias), weights}};
    if (groups > 1) layer.settings.push_back({"groups", std::to_string(groups)});
    layer.set_for_axes("size", window.x.taps, window.y.taps);
    if (window.x.stride > 1 || window.y.stride > 1) layer.set_for_axes("stride", window.x.stride, window.y.stride);
    if (dilation > 1) layer.settings.push_back({"dilation", std::to_string(dilation)});
    if (is_even(window) && window.x.before > 0 && 2 * window.x.before + 1 == window.x.span() &&
        window.x.taps % 2 == 1) {
        layer.settings.push_back({"pad", "1"});
    } else if (!is_even(window) || window.x.before > 0 || dilation > 1) {
        layer.settings.push_back(pads_of(window));
    }
    return context.add(std::move(layer));
}

/// The node's weights and groups, if they suit its input. `transposed` weights are [channels][filters / groups].
std::pair<Array, int> checked_weights(const NodeContext& context, bool transposed) {
    const Array& weights = context.constant(1);
    const int64_t groups = context.node.integer("group", 1);
    const Integers& input = context.view().shape;
    if (weights.rank() != 4 || input.size() != 4) throw Error("does not slide over rows and columns");
    if (!limits::channels.contains(groups) || weights.count() == 0 || weights.is_integer() ||
        weights.shape()[0] % groups != 0 ||
        input[1] != (transposed ? weights.shape()[0] : weights.shape()[1] * groups)) {
        throw Error("has weights of " + shape_text(weights.shape()) + " for an input of " + shape_text(input));
    }
    return {weights, groups};
}

Array bias_of(const NodeContext& context, int64_t filters) {
    if (!context.has(2)) return {{filters}, std::vector(filters, 0.0F)};
    if (context.constant(2).is_integer()) throw Error("has a bias of integers");
    return context.constant(2).reshaped({filters});
}

/// One axis of a transposed convolution, as an ordinary one that gives `stride` pixels for each of its input.
struct Subpixels {
    Slide given;
    int outputs = 0;
    Slide slide;

    Subpixels(Slide stated, int inputs, int extra) : given(stated) {
        outputs = (inputs - 1) * given.stride + given.span() - given.before - given.after + extra;
        slide.before = std::max(0, given.span() - 1 - given.before) / given.stride;
        slide.taps = slide.before + (given.stride - 1 + given.before) / given.stride + 1;
        slide.after = std::max(0, divide_up(outputs, given.stride) + slide.taps - 1 - slide.before - inputs);
    }

    /// The transposed convolution's tap, if any, that the ordinary one applies at `tap` for pixel `phase`.
    std::optional<int> source(int phase, int tap) const {
        const int reach = phase + given.before - (tap - slide.before) * given.stride;
        if (reach < 0 || reach >= given.span() || reach % given.dilation != 0) return std::nullopt;
        return reach / given.dilation;
    }
};

/// As [group][pixel of the block][filter][channel][taps], from [group][channel][filter][taps].
Array subpixel_weights(const Array& weights, int64_t groups, const Subpixels& y, const Subpixels& x) {
    const int64_t channels = weights.shape()[0] / groups;
    const int64_t filters = weights.shape()[1];
    const int stride = y.given.stride;
    const int taps = y.given.taps * x.given.taps;
    Integers sources;  // [pixel of the block][tap], where the last stands for a zero
    for (int phase = 0; phase < stride * stride; ++phase) {
        for (int tap = 0; tap < y.slide.taps * x.slide.taps; ++tap) {
            const std::optional<int> row = y.source(phase / stride, tap / x.slide.taps);
            const std::optional<int> column = x.source(phase % stride, tap % x.slide.taps);
            sources.push_back(row && column ? *row * x.given.taps + *column : taps);
        }
    }
    const Array zeros({groups, channels, filters, 1}, std::vector(groups * channels * filters, 0.0F));
    const Array padded = concatenated(std::array{weights.reshaped({groups, channels, filters, taps}), zeros}, 3);
    const Array picked = gathered(padded, 3, Array({stride * stride, y.slide.taps * x.slide.taps}, std::move(sources)));
    return transposed(picked, {0, 3, 2, 1, 4})
        .reshaped({groups * stride * stride * filters, channels, y.slide.taps, x.slide.taps});
}

LayerId with_zero_channels(NodeContext& context, LayerId input, int before, int after) {
    const FeatureView own = context.view_of(input);
    const int count = std::min(std::max(before, after), context.shape(input).channels);
    if (count == 0) return input;
    const LayerId zeros = context.scale(context.with_channels(own.channels().first(count)), 0);
    Integers channels;
    for (int i = 0; i < before; ++i) channels.push_back(Channel::id(zeros, i % count));
    channels.insert(channels.end(), own.channels().begin(), own.channels().end());
    for (int i = 0; i < after; ++i) channels.push_back(Channel::id(zeros, i % count));
    return context.with_channels(channels);
}

/// Efficient channel attention slides one filter along the means of the channels. That is a banded matrix.
FeatureView convolve_along_channels(NodeContext& context) {
    const FeatureView& view = context.view();
    const std::span<const float> taps = context.constant(1).floats();
    const int64_t channels = std::ssize(view.channels());
    const int64_t reach = std::ssize(taps) / 2;
    if (view.shape != Integers{view.batch, 1, channels} || channels > limits::extent.high || context.has(2) ||
        context.constant(1).shape() != Integers{1, 1, 2 * reach + 1} ||
        context.node.integers("pads") != Integers(2, reach) || context.node.integers("strides", {1}) != Integers{1} ||
        context.node.integers("dilations", {1}) != Integers{1}) {
        throw Error("does not slide over rows and columns");
    }
    std::vector<float> matrix(channels * channels);
    for (int64_t row = 0; row < channels; ++row) {
        for (int64_t column = std::max<int64_t>(0, row - reach); column < std::min(channels, row + reach + 1); ++column)
            matrix[row * channels + column] = taps[column - row + reach];
    }
    return projected(context, view, {{channels, channels}, std::move(matrix)});
}

}  // namespace

Results convolution(NodeContext& context) {
    if (context.constant(1).rank() == 3) return {convolve_along_channels(context)};
    auto [weights, groups] = checked_weights(context, false);
    FeatureView view = context.view();
    const auto is_of_blocks = [&](int64_t channel) {
        return context.draft()[Channel::layer(channel)].kind == "space_to_depth";
    };
    if (groups == 1 && view.is_image() && std::ranges::all_of(view.channels(), is_of_blocks)) {
        // Space-to-depth comes in several orders, and weights can take any.
        Integers order(view.channels().size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](int64_t index) { return view.channels()[index]; });
        const Array indices({view.shape[1]}, std::move(order));
        view = view.gathered(1, indices);
        weights = gathered(weights, 1, indices);
    }
    LayerId input = context.image_of(view);
    Window window = window_of(context.node, {weights.shape()[2], weights.shape()[3]}, context.shape(input));
    if (const DraftLayer& before = context.draft()[input]; before.kind == "pad") {
        const std::vector<std::string_view> pads = dusknet::split(before.settings.front().value, ',');
        int side = 0;
        for (int* pad : {&window.y.before, &window.x.before, &window.y.after, &window.x.after})
            *pad += static_cast<int>(parse_integer(pads[side++]).value_or(0));
        input = before.sources().front();
    }
    return {context.view_of(convolve(context, input, window, groups, weights, bias_of(context, weights.shape()[0])))};
}

/// An ordinary convolution, then depth-to-space, so that it runs on the tuned kernels.
Results transposed_convolution(NodeContext& context) {
    const OnnxNode& node = context.node;
    const auto [weights, groups] = checked_weights(context, true);
    const Window given = stated_window(node, {weights.shape()[2], weights.shape()[3]});
    const int stride = given.y.stride;
    constexpr int largest = 64;
    if (stride != given.x.stride ||
        std::max({stride, given.y.span(), given.x.span(), given.y.before, given.x.before}) > largest)
        throw Error(fmt::format("has a different stride along each axis, or a stride or kernel over {}", largest));
    if (node.text("auto_pad", "NOTSET").starts_with("SAME") || !node.integers("output_shape").empty())
        throw Error("does not state its pads");
    const std::vector<int> extra = bounded(node.integers("output_padding", {0, 0}), "output_padding", 2, {0, largest});
    const LayerId input = context.image();
    const Subpixels y(given.y, context.shape(input).height, extra[0]);
    const Subpixels x(given.x, context.shape(input).width, extra[1]);

    const int64_t block = int64_t{stride} * stride;
    const int64_t filters = weights.shape()[1];
    const Array bias =
        gathered(bias_of(context, groups * filters).reshaped({groups, 1, filters}), 1, {{block}, Integers(block)});
    const LayerId blocks = convolve(context, input, {y.slide, x.slide}, groups, subpixel_weights(weights, groups, y, x),
                                    bias.reshaped({bias.count()}));
    const Array by_pixel =
        transposed(context.view_of(blocks).scales[0].channels.reshaped({groups, block, filters}), {1, 0, 2});
    const LayerId whole = context.depth_to_space(context.with_channels(by_pixel.integers()), stride);
    const Shape all = context.shape(whole);
    return {context.view_of(context.slice(whole, {0, 0, all.height - y.outputs, all.width - x.outputs}))};
}

Results pool(NodeContext& context) {
    const OnnxNode& node = context.node;
    const LayerId input = context.image();
    const Shape in = context.shape(input);
    const Window window = window_of(node, node.integers("kernel_shape"), in);
    if (window.y.dilation > 1 || window.x.dilation > 1) throw Error("is dilated");
    if (window == Window{}) return {context.view_of(input)};
    // PyTorch writes an adaptive pool as one that covers the input at the size of the export.
    const bool is_adaptive = node.op == "AveragePool" && window.taps() > 4 && pads_of(window) == pads_of({});
    if (is_adaptive && window.y.taps == in.height && window.x.taps == in.width) return global_pool(context);

    const bool rounds_up = node.integer("ceil_mode", 0) != 0 && node.text("auto_pad", "NOTSET") == "NOTSET";
    const auto outputs = [&](Slide slide, int side) {
        if (rounds_up) slide.after = std::min(slide.after + slide.stride - 1, slide.taps - 1);
        return slide.outputs(side);
    };
    DraftLayer layer{node.op == "MaxPool" ? "maxpool" : "local_avgpool",
                     input,
                     {in.channels, outputs(window.y, in.height), outputs(window.x, in.width)}};
    layer.set_for_axes("size", window.x.taps, window.y.taps);
    layer.set_for_axes("stride", window.x.stride, window.y.stride);
    if (!is_even(window) || 2 * window.x.before != window.x.taps - 1) layer.settings.push_back(pads_of(window));
    if (rounds_up) layer.settings.push_back({"ceil", "1"});
    if (node.integer("count_include_pad", 0) != 0 && pads_of(window) != pads_of({}))
        layer.settings.push_back({"count_padding", "1"});
    return {context.view_of(context.add(std::move(layer)))};
}

Results pad(NodeContext& context) {
    LayerId input = context.image();
    const Integers amounts = pad_amounts(context.node, context.view().shape, context.constants());
    if (amounts == Integers(8)) return {context.view()};
    if (context.node.text("mode", "constant") != "constant" || context.scalar(2, context.node.real("value", 0)) != 0)
        throw Error("pads with something other than zeros");
    if (amounts[0] != 0 || amounts[4] != 0) throw Error("pads the batch");
    const std::vector<int> more = bounded({amounts[1], amounts[5]}, "pads for the channels", 2, limits::padding);
    input = with_zero_channels(context, input, more[0], more[1]);
    const Integers sides{amounts[2], amounts[3], amounts[6], amounts[7]};
    if (sides == Integers(4)) return {context.view_of(input)};
    const std::vector<int> pads = bounded(sides, "pads", 4, limits::padding);
    const auto [channels, height, width] = context.shape(input);
    return {context.view_of(context.add({"pad",
                                         input,
                                         {channels, pads[0] + height + pads[2], pads[1] + width + pads[3]},
                                         {{"pads", comma_list(sides)}}}))};
}

}  // namespace dusknet::importer::rules
