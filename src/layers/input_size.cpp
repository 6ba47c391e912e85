#include "layers/input_size.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>
#include <vector>

#include "layers/limits.h"
#include "layers/lowering.h"

namespace dusknet {
namespace {

struct InputAxis {
    int Size::*side;
    Slide Window::*slide;
    Lattice Slice::*lattice;
};

constexpr std::array input_axes{InputAxis{&Size::width, &Window::x, &Slice::x},
                                InputAxis{&Size::height, &Window::y, &Slice::y}};

/// How the cells of a tensor lie along one axis of the input, in the input's pixels.
struct CellSpacing {
    double stride = 1;
    double trimmed = 0;      // by windows with too little padding, at any size
    double added = 0;        // by windows with too much
    int zeros = 0;           // cells of padding that a Pad has added, and that no window has used yet
    bool is_global = false;  // its one cell covers the input, whatever the size
};

CellSpacing spacing_after(CellSpacing spacing, const Slide& slide) {
    const int own_padding = slide.before + slide.after;
    const int used_zeros = std::clamp(slide.span() - 1 - own_padding, 0, spacing.zeros);
    const int padding = own_padding + used_zeros;
    spacing.added -= spacing.stride * used_zeros;
    spacing.zeros = slide.stride == 1 ? spacing.zeros - used_zeros : 0;
    spacing.trimmed += spacing.stride * std::max(0, slide.span() - slide.stride - padding);
    spacing.added += spacing.stride * std::max(0, padding - (slide.span() - 1));
    spacing.stride *= slide.stride;
    return spacing;
}

/// For each value. An op of several inputs has the cells of its first.
std::vector<CellSpacing> cell_spacings(const Graph& graph, InputAxis axis) {
    const auto side = [&](ValueId value) { return graph.shape(value).size().*axis.side; };
    std::vector<CellSpacing> spacings(graph.values.size());
    int layer = -1;
    ValueId layer_input = Graph::input;
    for (const Node& node : graph.nodes) {
        if (node.inputs.empty()) continue;
        const ValueId input = node.inputs.front();
        if (node.layers.front() != layer) layer_input = input;
        layer = node.layers.front();

        CellSpacing& spacing = spacings[node.output] = spacings[input];
        if (const auto* convolution = std::get_if<Convolution>(&node.op)) {
            spacing = spacing_after(spacing, convolution->window.*axis.slide);
        } else if (const auto* pool = std::get_if<Pool>(&node.op)) {
            spacing = spacing_after(spacing, pool->window.*axis.slide);
            spacing.is_global |= pool->window == Window::covering(graph.shape(input));
        } else if (std::holds_alternative<Upsample>(node.op) || std::holds_alternative<Resize>(node.op)) {
            spacing.stride = spacing.stride * side(input) / side(node.output);
            spacing.zeros = 0;
        } else if (const auto* slice = std::get_if<Slice>(&node.op)) {
            const int step = (slice->*axis.lattice).step;
            spacing = spacing_after(spacing, {std::max(1, side(input) - (side(node.output) - 1) * step), step});
        } else if (std::holds_alternative<Pad>(node.op)) {
            spacing.zeros += side(node.output) - side(input);
            spacing.added += spacing.stride * (side(node.output) - side(input));
        } else if (std::holds_alternative<Permute>(node.op)) {  // only the shapes at the layer's ends mean anything
            spacing = spacings[layer_input];
            spacing.stride *= static_cast<double>(side(layer_input)) / side(node.output);
        }
    }
    return spacings;
}

/// The pixels that the cells of `value` do not account for. It is negative if they reach past the input.
double leftover(const Graph& graph, ValueId value, const CellSpacing& spacing, InputAxis axis) {
    const int cells = graph.shape(value).size().*axis.side;
    return std::round(graph.shape(Graph::input).size().*axis.side - cells * spacing.stride);
}

bool is_explained_by_padding(double leftover, const CellSpacing& spacing) {
    return spacing.is_global || (-spacing.added <= leftover && leftover <= spacing.trimmed);
}

/// Tries sides for one axis, with the other as `reference` has it.
class SideSearch {
public:
    SideSearch(const Cfg& cfg, const Graph& reference, bool is_own_size, InputAxis axis)
        : cfg_(cfg), reference_(reference), is_own_size_(is_own_size), axis_(axis) {}

    /// In a tie the larger wins. If none is right, `wanted`.
    int nearest(int wanted) const {
        const std::vector<CellSpacing> spacings = cell_spacings(reference_, axis_);
        double reach = 0;
        for (const Layer& layer : reference_.layers) {
            const CellSpacing& spacing = spacings[layer.output];
            if (!spacing.is_global) reach = std::max(reach, spacing.stride + spacing.trimmed);
        }
        for (int distance = 0; distance <= std::min<double>(reach, limits::input_side.high); ++distance) {
            if (gives_right_boxes(wanted + distance)) return wanted + distance;
            if (distance > 0 && gives_right_boxes(wanted - distance)) return wanted - distance;
        }
        return wanted;
    }

private:
    bool gives_right_boxes(int side) const {
        if (!limits::input_side.contains(side)) return false;
        Size size = reference_.shape(Graph::input).size();
        if (is_own_size_ && size.*axis_.side == side) return true;
        size.*axis_.side = side;
        const Lowering lowering = lower_layers(cfg_, size);
        if (lowering.misfit || lowering.graph.heads.size() != reference_.heads.size()) return false;
        const std::vector<CellSpacing> spacings = cell_spacings(lowering.graph, axis_);
        for (size_t head = 0; head < reference_.heads.size(); ++head) {
            const ValueId value = lowering.graph.heads[head].input;
            const CellSpacing& spacing = spacings[value];
            const double pixels = leftover(lowering.graph, value, spacing, axis_);
            if (is_explained_by_padding(pixels, spacing)) continue;
            // A network whose padding leaves pixels over at every size has learned to live with those of its own.
            const bool is_padded_oddly = spacing.trimmed > 0 || spacing.added > 0;
            if (!is_padded_oddly || pixels != leftover(reference_, reference_.heads[head].input, spacing, axis_))
                return false;
        }
        return true;
    }

    const Cfg& cfg_;
    const Graph& reference_;
    bool is_own_size_;
    InputAxis axis_;
};

/// A [detection] head has a grid of its own, whatever the input.
bool has_grid_of_strides(const Graph& graph) {
    return std::ranges::any_of(graph.heads,
                               [&](const Head& head) { return graph.layers[head.layer].kind != "detection"; });
}

}  // namespace

bool strides_divide_input(const Graph& graph) {
    return std::ranges::all_of(input_axes, [&](InputAxis axis) {
        const std::vector<CellSpacing> spacings = cell_spacings(graph, axis);
        return std::ranges::all_of(graph.heads, [&](const Head& head) {
            const CellSpacing& spacing = spacings[head.input];
            return is_explained_by_padding(leftover(graph, head.input, spacing, axis), spacing);
        });
    });
}

InputSize round_to_strides(const Cfg& cfg, Size wanted) {
    Lowering reference = lower_layers(cfg);
    const Size own = reference.graph.shape(Graph::input).size();
    if (wanted == own || !limits::input_side.contains(wanted.width) || !limits::input_side.contains(wanted.height))
        return {wanted};
    const bool fits_own_size = !reference.misfit;
    if (!fits_own_size) {
        const std::vector<Size> sizes = nearest_fitting_sizes(cfg, own);
        if (!sizes.empty()) reference = lower_layers(cfg, sizes.front());
    }
    if (!reference.errors.empty() || reference.fixed_size_layer || !has_grid_of_strides(reference.graph))
        return {wanted};

    Size size = wanted;
    for (const InputAxis axis : input_axes) {
        size.*axis.side = SideSearch(cfg, reference.graph, fits_own_size, axis).nearest(wanted.*axis.side);
    }
    if (size == wanted) return {wanted};
    return {size, Diagnostic{{cfg.net.where.file},
                             fmt::format("runs at {}, since its strides do not divide {}", to_string(size),
                                         to_string(wanted))}};
}

}  // namespace dusknet
