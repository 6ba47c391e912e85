// The operators that only move values.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "import/rules/rules.h"

namespace dusknet::importer::rules {
namespace {

/// Channels that are joined from every other pixel are YOLO's "focus".
std::vector<FeatureView> as_images(NodeContext& context, std::vector<FeatureView> parts) {
    const auto stride = static_cast<int>(std::sqrt(parts.size()));
    for (FeatureView& part : parts) {
        const std::optional<FeatureView> phase = stride > 1 ? context.as_phase(part, stride) : std::nullopt;
        part = phase ? *phase : context.view_of(context.image_of(part));
    }
    return parts;
}

int64_t block_size(const NodeContext& context) {
    const int64_t size = context.node.integer("blocksize", 0);
    if (size < 1 || size > 64 || context.view().rank() != 4) throw Error("needs an image, and a blocksize up to 64");
    return size;
}

}  // namespace

Results identity(NodeContext& context) {
    if (const auto* similarities = context.get_if<Similarities>(0)) return {*similarities};
    return {context.view()};
}

Results cast(NodeContext& context) {
    const Integers floating_types{1, 10, 11, 16};
    if (std::ranges::count(floating_types, context.node.integer("to", 0)) == 0) throw Error("gives integers");
    return identity(context);
}

Results shape(NodeContext& context) {
    const auto* similarities = context.get_if<Similarities>(0);
    return {shape_array(context.node, similarities != nullptr ? similarities->shape() : context.view().shape)};
}

Results reshape(NodeContext& context) {
    const FeatureView& view = context.view();
    const FeatureView result = view.reshaped(shape_after_reshape(context.node, view.shape, context.constants()));
    return {result.is_image() ? context.settled(result) : result};
}

Results transpose(NodeContext& context) {
    const auto* similarities = context.get_if<Similarities>(0);
    if (similarities == nullptr)
        return {context.view().transposed(transpose_order(context.node, context.view().shape))};
    Integers order = transpose_order(context.node, similarities->shape());
    std::swap(order.back(), order[order.size() - 2]);
    if (!std::ranges::is_sorted(order)) throw Error("rearranges the weights of an attention");
    return {similarities->transposed()};
}

Results slice(NodeContext& context) {
    const FeatureView view = context.settled(context.view());
    return {view.sliced(slice_stretches(context.node, view.shape, context.constants()))};
}

Results split(NodeContext& context) {
    const FeatureView view = context.settled(context.view());
    Results parts;
    for (const std::vector<Stretch>& part : split_stretches(context.node, view.shape, context.constants()))
        parts.emplace_back(view.sliced(part));
    return parts;
}

Results gather(NodeContext& context) {
    const FeatureView view = context.settled(context.view());
    return {view.gathered(axis_within(context.node.integer("axis", 0), view.rank()), context.constant(1))};
}

Results concat(NodeContext& context) {
    std::vector<FeatureView> parts;
    for (size_t input = 0; input < context.node.inputs.size(); ++input) parts.push_back(context.view(input));
    const int axis = axis_within(context.node.integer("axis", 0), parts.front().rank());
    std::optional<FeatureView> whole = joined(parts, axis);
    if (!whole && axis == 1) whole = joined(as_images(context, parts), axis);
    if (!whole) throw Error("joins tensors along something other than their channels");
    return {*whole};
}

Results space_to_depth(NodeContext& context) {
    const int64_t size = block_size(context);
    const Integers& in = context.view().shape;
    const FeatureView blocks = context.view().reshaped({in[0], in[1], in[2] / size, size, in[3] / size, size});
    return {blocks.transposed({0, 3, 5, 1, 2, 4}).reshaped({in[0], in[1] * size * size, in[2] / size, in[3] / size})};
}

Results depth_to_space(NodeContext& context) {
    const int64_t size = block_size(context);
    const FeatureView& view = context.view();
    const Integers& in = view.shape;
    const int64_t channels = in[1] / (size * size);
    const FeatureView blocks =
        context.node.text("mode", "DCR") == "DCR"
            ? view.reshaped({in[0], size, size, channels, in[2], in[3]}).transposed({0, 3, 4, 1, 5, 2})
            : view.reshaped({in[0], channels, size, size, in[2], in[3]}).transposed({0, 1, 4, 2, 5, 3});
    return {context.view_of(context.image_of(blocks.reshaped({in[0], channels, in[2] * size, in[3] * size})))};
}

}  // namespace dusknet::importer::rules
