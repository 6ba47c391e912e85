// Resize, and Upsample, which was its name until opset 9.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "formats/text.h"
#include "import/rules/rules.h"
#include "layers/limits.h"

namespace dusknet::importer::rules {
namespace {

struct Resampling {
    std::string mode;
    std::string coordinates;
    std::string rounding;

    /// Whether it only repeats each pixel, when it enlarges by a whole `factor`.
    bool repeats_pixels(double factor) const {
        if (mode != "nearest" || coordinates == "align_corners") return false;
        if (coordinates != "asymmetric") return rounding.starts_with("round");
        return rounding == "floor" || (rounding == "round_prefer_floor" && factor == 2);
    }
};

std::string one_of(const OnnxNode& node, std::string_view key, std::string_view fallback, std::string_view choices) {
    std::string value = node.text(key, fallback);
    if (std::ranges::count(words_of(choices), value) == 0)
        throw Error("has " + std::string(key) + " " + in_quotes(value));
    return value;
}

Resampling resampling_of(const OnnxNode& node) {
    const bool is_old = node.opset < 11;
    if (node.integer("antialias", 0) != 0) throw Error("antialiases");
    one_of(node, "keep_aspect_ratio_policy", "stretch", "stretch");
    return {one_of(node, "mode", "nearest", "nearest linear bilinear") == "nearest" ? "nearest" : "bilinear",
            one_of(node, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel",
                   "half_pixel pytorch_half_pixel align_corners asymmetric"),
            one_of(node, "nearest_mode", is_old ? "floor" : "round_prefer_floor",
                   "round_prefer_floor round_prefer_ceil floor ceil")};
}

/// The node's scales, or else its sizes, for the rows and the columns.
struct Target {
    bool is_scale = true;
    double rows = 1;
    double columns = 1;
};

Target target_of(const NodeContext& context) {
    const OnnxNode& node = context.node;
    const size_t scales_input = node.opset < 11 ? 1 : 2;
    const bool has_sizes = context.has(3) && context.constant(3).count() > 0;
    std::vector<double> given;
    if (has_sizes) {
        given.assign(context.constant(3).integers().begin(), context.constant(3).integers().end());
    } else if (const auto old = node.attributes.find("scales"); old != node.attributes.end()) {
        if (const auto* scales = std::get_if<std::vector<float>>(&old->second))
            given.assign(scales->begin(), scales->end());
    } else {
        given.assign(context.constant(scales_input).floats().begin(), context.constant(scales_input).floats().end());
    }
    const Integers& shape = context.view().shape;
    const std::vector<double> before =
        has_sizes ? std::vector<double>(shape.begin(), shape.end()) : std::vector(4, 1.0);
    std::vector<double> after = before;
    const Integers axes = node.integers("axes", {0, 1, 2, 3});
    if (axes.size() != given.size()) throw Error("does not have a scale or a size for each axis");
    for (size_t i = 0; i < axes.size(); ++i) after[axis_within(axes[i], 4)] = given[i];
    if (after[0] != before[0] || after[1] != before[1]) throw Error("resizes something other than rows and columns");
    return {!has_sizes, after[2], after[3]};
}

}  // namespace

std::optional<LayerId> layer_of_size(const Draft& draft, Size size) {
    for (LayerId layer = Draft::image + 1; layer < draft.size(); ++layer) {
        if (draft[layer].shape.size() == size) return layer;
    }
    return draft[Draft::image].shape.size() == size ? std::optional(Draft::image) : std::nullopt;
}

Results resize(NodeContext& context) {
    const LayerId input = context.image();
    const Shape in = context.shape(input);
    const Resampling resampling = resampling_of(context.node);
    Target target = target_of(context);
    const auto side = [&](double wanted, int from) {
        const double result = target.is_scale ? std::floor(static_cast<float>(wanted * from)) : wanted;
        if (!(result >= 1 && result <= limits::layer_side)) throw Error("gives a size that is out of range");
        return static_cast<int>(result);
    };
    const Shape out{in.channels, side(target.rows, in.height), side(target.columns, in.width)};
    if (out == in) return {context.view_of(input)};

    // Sizes hold for one input alone, so they become a ratio or the size of another layer where they can.
    const auto is_ratio = [](int a, int b) { return a % b == 0 || (b % a == 0 && std::has_single_bit(1U * (b / a))); };
    if (!target.is_scale && in.pixels() > 1 && is_ratio(out.height, in.height) && is_ratio(out.width, in.width))
        target = {true, 1.0 * out.height / in.height, 1.0 * out.width / in.width};
    const double factor = target.rows;
    if (target.is_scale && factor == target.columns && factor == std::floor(factor) &&
        resampling.repeats_pixels(factor))
        return {
            context.view_of(context.add({"upsample", input, out, {{"stride", std::to_string(out.width / in.width)}}}))};

    DraftLayer layer{"resize", input, out, {{"mode", resampling.mode}, {"coordinates", resampling.coordinates}}};
    if (resampling.mode == "nearest") layer.settings.push_back({"rounding", resampling.rounding});
    if (target.is_scale) {
        layer.set_for_axes("scale", target.columns, target.rows);
    } else if (const std::optional<LayerId> like = layer_of_size(context.draft(), out.size())) {
        layer.references = {{"like", {*like}}};
    } else {
        layer.settings.push_back({"width", std::to_string(out.width)});
        layer.settings.push_back({"height", std::to_string(out.height)});
    }
    return {context.view_of(context.add(std::move(layer)))};
}

}  // namespace dusknet::importer::rules
