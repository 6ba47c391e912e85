// The operators that take a sum, a mean or a maximum along whole axes.

#include <algorithm>

#include "core/error.h"
#include "import/rules/rules.h"

namespace dusknet::importer::rules {
namespace {

LayerId pool_all(NodeContext& context, LayerId input) {
    const Shape pooled{context.shape(input).channels, 1, 1};
    if (context.node.op.find("Max") == std::string::npos) return context.add({"avgpool", input, pooled});
    return context.add({"maxpool", input, pooled, {{"global", "1"}}});
}

FeatureView pool_channels(NodeContext& context, const FeatureView& image) {
    const int64_t channels = image.shape[1];
    if (context.node.op == "ReduceMax") {
        const Shape shape{1, image.grid().height, image.grid().width};
        return context.view_of(
            context.add({"maxpool", context.image_of(image), shape, {{"maxpool_depth", "1"}, {"out_channels", "1"}}}));
    }
    const float share = context.node.op == "ReduceSum" ? 1 : 1 / static_cast<float>(channels);
    return projected(context, image.transposed({0, 2, 3, 1}), {{1, channels}, std::vector(channels, share)});
}

/// Of a few tensors that have been stacked along `axis`.
FeatureView sum_of_stack(NodeContext& context, const FeatureView& stack, int axis) {
    const auto part = [&](int64_t index) { return stack.gathered(axis, {{}, Integers{index}}); };
    const int64_t count = stack.shape[axis];
    const LayerId last = context.channels_of(part(count - 1));
    DraftLayer sum{"shortcut", last, context.shape(last), {}, {{"from"}}, "linear"};
    for (int64_t index = 0; index + 1 < count; ++index)
        sum.references[0].layers.push_back(context.channels_of(part(index)));
    const float factor = context.node.op == "ReduceSum" ? 1 : 1 / static_cast<float>(count);
    return part(0).showing(context.scale(context.add(std::move(sum)), factor));
}

}  // namespace

Results global_pool(NodeContext& context) { return {context.view_of(pool_all(context, context.image()))}; }

Results reduce(NodeContext& context) {
    const FeatureView& view = context.view();
    const Integers axes = reduced_axes(context.node, view.shape, context.constants());
    const bool keeps_axes = context.node.integer("keepdims", 1) != 0;
    Integers shape;
    int64_t reduced_pixels = 1;
    for (int axis = 0; axis < view.rank(); ++axis) {
        const bool is_reduced = std::ranges::count(axes, axis) > 0;
        if (!is_reduced || keeps_axes) shape.push_back(is_reduced ? 1 : view.shape[axis]);
        if (is_reduced) reduced_pixels *= view.channel_shape()[axis] == 1 && axis > 0 ? view.shape[axis] : 0;
    }
    if (product(shape) == product(view.shape)) return {view.reshaped(shape)};
    if (reduced_pixels == view.pixels() && view.axes()[0] == simplified({{view.batch, view.pixels()}})) {
        const auto factor = static_cast<float>(context.node.op == "ReduceSum" ? reduced_pixels : 1);
        return {context.view_of(context.scale(pool_all(context, context.channels_of(view)), factor)).reshaped(shape)};
    }
    if (axes == Integers{1} && view.is_image()) return {pool_channels(context, view).reshaped(shape)};
    constexpr int64_t most_stacked = 16;
    const auto axis = static_cast<int>(axes.front());
    if (axes.size() > 1 || view.shape[axis] > most_stacked || context.node.op == "ReduceMax")
        throw Error("takes neither all the pixels nor all the channels");
    return {sum_of_stack(context, context.elements(), axis).reshaped(shape)};
}

}  // namespace dusknet::importer::rules
