// Products of matrices: dense layers and attention.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "import/rules/rules.h"

namespace dusknet::importer::rules {
namespace {

using Normalised = Similarities::Normalised;

/// Whether a view is [...][pixel][feature], where neighbouring pixels lie along the last axis but one. The axes before
/// it then tell the heads apart, and the areas.
bool is_sequence(const FeatureView& view) {
    if (view.rank() < 2 || view.scales.size() > 1 || !view.has_all_pixels()) return false;
    const int pixel_axis = view.rank() - 2;
    return view.is_channel_axis(pixel_axis + 1) && view.pixels() % view.shape[pixel_axis] == 0 &&
           view.axes()[pixel_axis] == simplified({{view.shape[pixel_axis], 1}});
}

bool are_alike(const FeatureView& a, const FeatureView& b) {
    if (!is_sequence(a) || !is_sequence(b) || a.grid() != b.grid()) return false;
    std::array axes{a.axes(), b.axes()};
    for (std::vector<Subaxes>& each : axes) each.pop_back();
    return axes[0] == axes[1];
}

FeatureView attend(NodeContext& context, const Similarities& weights, const FeatureView& values) {
    if (weights.normalised != Normalised::along_rows || !are_alike(weights.rows, values))
        throw Error("multiplies the outputs of layers in a way that is not attention");
    const int64_t key_size = weights.rows.shape.back();
    const int64_t heads = std::ssize(values.channels()) / values.shape.back();
    std::vector<Array> parts;
    for (const FeatureView* part : {&weights.rows, &weights.columns, &values})
        parts.push_back(part->scales.front().channels.reshaped({heads, part->shape.back()}));
    const LayerId input = context.with_channels(concatenated(parts, 1).integers());

    DraftLayer layer{"attention",
                     input,
                     {static_cast<int>(values.channels().size()), values.grid().height, values.grid().width},
                     {{"heads", std::to_string(heads)}, {"key_size", std::to_string(key_size)}}};
    if (const int64_t areas = values.pixels() / values.shape[values.rank() - 2]; areas > 1)
        layer.settings.push_back({"areas", std::to_string(areas)});
    const float scale = weights.scale * weights.rows.factor * weights.columns.factor;
    if (std::abs(scale * std::sqrt(key_size) - 1) > 1e-6) layer.settings.push_back({"scale", fmt::format("{}", scale)});
    return values.showing(context.scale(context.add(layer), values.factor));
}

}  // namespace

FeatureView projected(NodeContext& context, const FeatureView& view, const Array& weights) {
    if (weights.rank() != 2 || view.rank() < 1 || weights.shape()[1] != view.shape.back() || weights.count() == 0)
        throw Error("has weights of " + shape_text(weights.shape()) + " for an input of " + shape_text(view.shape));
    const int64_t outputs = weights.shape()[0];
    const bool takes_all = view.is_planar() && view.shape.back() * view.batch == product(view.shape);
    const bool takes_pixel = view.is_channel_axis(view.rank() - 1) && view.shape.back() == std::ssize(view.channels());
    if (!takes_all && !takes_pixel) throw Error("multiplies along something other than the channels");

    const LayerId input = context.channels_of(view);
    const Size grid = takes_all ? Size{1, 1} : view.grid();
    DraftLayer layer{.kind = takes_all ? "connected" : "convolutional",
                     .input = input,
                     .shape = {static_cast<int>(outputs), grid.height, grid.width},
                     .settings = {{takes_all ? "output" : "filters", std::to_string(outputs)}},
                     .activation = "linear",
                     .arrays = {Array({outputs}, std::vector(outputs, 0.0F)), weights}};
    if (!takes_all) layer.settings.push_back({"size", "1"});
    FeatureView result = context.view_of(context.add(layer));
    result.shape = view.shape;
    result.shape.back() = outputs;
    if (takes_all) return result;
    result.subaxes = view.subaxes;
    std::erase_if(result.subaxes, [](Subaxis subaxis) { return subaxis.is_channels(); });
    result.subaxes.push_back({outputs});
    result.subaxes = simplified(result.subaxes);
    return result;
}

Results gemm(NodeContext& context) {
    const OnnxNode& node = context.node;
    const Array& matrix = context.constant(1);
    if (node.integer("transA", 0) != 0 || matrix.rank() != 2) throw Error("transposes its input, or has no matrix");
    const FeatureView view =
        projected(context, context.view(), node.integer("transB", 0) != 0 ? matrix : transposed(matrix, {1, 0}));
    std::vector<float> bias = context.has(2) ? by_channel(view, context.constant(2)) : std::vector{0.0F};
    for (float& value : bias) value *= node.real("beta", 1);
    return {view.showing(context.scale(context.channels_of(view), std::array{node.real("alpha", 1)}, bias))};
}

Results matmul(NodeContext& context) {
    if (const auto* matrix = context.get_if<Array>(1)) {
        if (matrix->rank() != 2) throw Error("has weights of " + shape_text(matrix->shape()));
        return {projected(context, context.view(), transposed(*matrix, {1, 0}))};
    }
    if (const auto* weights = context.get_if<Similarities>(0)) return {attend(context, *weights, context.view(1))};
    if (const auto* weights = context.get_if<Similarities>(1)) {
        return {
            attend(context, weights->transposed(), context.view(0).with_last_axes_swapped()).with_last_axes_swapped()};
    }
    const Similarities product{context.view(0), context.view(1).with_last_axes_swapped()};
    if (!are_alike(product.rows, product.columns) || product.rows.shape != product.columns.shape)
        throw Error("multiplies the outputs of layers in a way that is not attention");
    return {product};
}

Results softmax(NodeContext& context) {
    const auto* given = context.get_if<Similarities>(0);
    const Integers shape = given != nullptr ? given->shape() : context.view().shape;
    const int rank = static_cast<int>(shape.size());
    const bool takes_later_axes = context.node.opset < 13;
    const int axis = axis_within(context.node.integer("axis", takes_later_axes ? 1 : -1), rank);
    if (given != nullptr) {
        if (given->normalised != Normalised::no || axis < rank - (takes_later_axes ? 1 : 2))
            throw Error("normalises the weights of an attention along another axis than its keys");
        Similarities weights = *given;
        weights.normalised = axis == rank - 1 ? Normalised::along_rows : Normalised::along_columns;
        return {weights};
    }
    const FeatureView& view = context.view();
    if (view.pixels() > 1 || !view.is_channel_axis(axis) ||
        (takes_later_axes && product(std::span(shape).subspan(axis + 1)) > 1)) {
        throw Error("is neither part of an attention nor over the channels of one pixel");
    }
    Integers order(rank);  // with the axis last, and back again
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order.back());
    const FeatureView runs = view.transposed(order);
    const LayerId input = context.channels_of(runs);
    DraftLayer layer{"softmax", input, context.shape(input)};
    if (const int64_t groups = layer.shape.channels / shape[axis]; groups > 1)
        layer.settings = {{"groups", std::to_string(groups)}};
    return {runs.showing(context.add(std::move(layer))).transposed(order)};
}

}  // namespace dusknet::importer::rules
