#include "graph/ops.h"

#include <fmt/core.h>

#include <climits>
#include <functional>
#include <numeric>

#include "core/error.h"

namespace dusknet {
namespace {

using Inputs = std::span<const Shape>;

int checked_extent(int64_t extent) {
    if (extent > INT_MAX) throw Error(fmt::format("an output with a side of {} is too large", extent));
    return static_cast<int>(extent);
}

bool fits(Lattice lattice, int points, int extent) {
    return points > 0 && lattice.first >= 0 && lattice.first + int64_t{points - 1} * lattice.step < extent;
}

template <class SliceOrPad>
void check_lattice(const SliceOrPad& op, Shape part, Shape whole) {
    if (!fits(op.channel, part.channels, whole.channels) || !fits(op.y, part.height, whole.height) ||
        !fits(op.x, part.width, whole.width)) {
        throw Error(fmt::format("a part of {} does not fit in {}", to_string(part), to_string(whole)));
    }
}

Shape shape_of(const Convolution& op, Inputs in) {
    if (in[0].channels % op.groups != 0 || op.filters % op.groups != 0) {
        throw Error(fmt::format("{} groups do not divide both {} input channels and {} filters", op.groups,
                                in[0].channels, op.filters));
    }
    return slide_over(op.window, in[0], op.filters);
}

Shape shape_of(const FusedConvolution& op, Inputs in) {
    const Shape shape = shape_of(static_cast<const Convolution&>(op), in);
    return op.post_ops.max_pool ? slide_over(*op.post_ops.max_pool, shape, op.filters) : shape;
}

Shape shape_of(const Chain& op, Inputs in) {
    Shape shape = in[0];
    for (const Convolution& link : op.links) shape = slide_over(link.window, shape, link.filters);
    return shape;
}

Shape shape_of(const LocalConvolution& op, Inputs in) { return slide_over(op.window, in[0], op.filters); }

Shape shape_of(const Pool& op, Inputs in) {
    const Shape shape = slide_over(op.window, in[0], in[0].channels);
    const auto& [y, x] = op.window;
    if (y.before >= y.taps || x.before >= x.taps || y.start(shape.height - 1) >= in[0].height ||
        x.start(shape.width - 1) >= in[0].width) {
        throw Error("some windows of the pool lie wholly in its padding", "use less padding");
    }
    return shape;
}

Shape shape_of(const Add& /*op*/, Inputs in) {
    if (in[0] != in[1]) throw Error(fmt::format("cannot add {} to {}", to_string(in[1]), to_string(in[0])));
    return in[0];
}

Shape shape_of(const Multiply& /*op*/, Inputs in) {
    const auto broadcasts = [&](int Shape::*extent) { return in[1].*extent == 1 || in[1].*extent == in[0].*extent; };
    if (!broadcasts(&Shape::channels) || !broadcasts(&Shape::height) || !broadcasts(&Shape::width)) {
        throw Error(fmt::format("cannot multiply {} by {}", to_string(in[0]), to_string(in[1])));
    }
    return in[0];
}

Shape shape_of(const Concat& /*op*/, Inputs in) {
    int64_t channels = 0;
    for (const Shape& part : in) {
        if (part.size() != in[0].size()) {
            throw Error(fmt::format("cannot join {} and {}, whose sizes differ", to_string(in[0]), to_string(part)));
        }
        channels += part.channels;
    }
    return {checked_extent(channels), in[0].height, in[0].width};
}

Shape shape_of(const Slice& op, Inputs in) {
    check_lattice(op, op.shape, in[0]);
    return op.shape;
}

Shape shape_of(const Pad& op, Inputs in) {
    check_lattice(op, in[0], op.shape);
    return op.shape;
}

Shape shape_of(const Upsample& op, Inputs in) {
    return {in[0].channels, checked_extent(int64_t{in[0].height} * op.factor),
            checked_extent(int64_t{in[0].width} * op.factor)};
}

Shape shape_of(const Resize& op, Inputs in) {
    if (op.size.width < 1 || op.size.height < 1) {
        throw Error(fmt::format("no pixel is left of {}", to_string(in[0].size())), "use a larger network size");
    }
    return {in[0].channels, op.size.height, op.size.width};
}

Shape shape_of(const Attention& op, Inputs in) {
    if (op.queries(op.heads) != in[0].channels) {
        throw Error(fmt::format("attention needs {} channels, not {}", op.queries(op.heads), in[0].channels));
    }
    if (in[0].pixels() % op.areas != 0) {
        throw Error(fmt::format("{} areas do not divide the pixels of {}", op.areas, to_string(in[0].size())));
    }
    return {op.heads * op.value_size, in[0].height, in[0].width};
}

Shape shape_of(const Permute& op, Inputs in) {
    const int64_t viewed = std::accumulate(op.dimensions.begin(), op.dimensions.end(), int64_t{1}, std::multiplies());
    if (op.shape.count() != in[0].count() || (!op.dimensions.empty() && viewed != in[0].count())) {
        throw Error(fmt::format("cannot rearrange {} into {}", to_string(in[0]), to_string(op.shape)));
    }
    return op.shape;
}

Shape shape_of(const Softmax& op, Inputs in) {
    if (in[0].count() % op.groups != 0) {
        throw Error(fmt::format("{} groups do not divide {} values", op.groups, in[0].count()));
    }
    return in[0];
}

Shape shape_of(const Constant& op, Inputs /*in*/) { return op.shape; }

Shape shape_of(const TrainingOp& op, Inputs in) { return training_output_shape(op, in); }

template <class ElementWise>
requires is_one_of<ElementWise, BatchNorm, Activate, Affine, Quantize, NormalizeChannels, Prelu, LayerNorm> Shape
shape_of(const ElementWise& /*op*/, Inputs in) {
    return in[0];
}

}  // namespace

Shape slide_over(const Window& window, Shape input, int channels) {
    const Shape shape{channels, window.y.outputs(input.height), window.x.outputs(input.width)};
    if (shape.pixels() == 0) {
        throw Error(fmt::format("a window of {}x{} does not fit in an input of {}", window.x.span(), window.y.span(),
                                to_string(input.size())),
                    "use a larger network size");
    }
    return shape;
}

Shape output_shape(const Op& op, Inputs inputs) {
    return std::visit([&](const auto& kind) { return shape_of(kind, inputs); }, op);
}

bool only_moves_values(const Op& op) {
    if (const auto* pool = std::get_if<Pool>(&op)) return pool->kind == Pool::Kind::max;
    if (const auto* resize = std::get_if<Resize>(&op)) return resize->mode == Resize::Mode::nearest;
    return std::visit(
        []<class Kind>(const Kind& /*kind*/) { return is_one_of<Kind, Concat, Slice, Upsample, Permute>; }, op);
}

double flops(const Op& op, Inputs inputs) {
    Shape shape = inputs.empty() ? Shape{} : inputs[0];
    double total = 0;
    const auto convolve = [&](const Window& window, int filters, int groups) {
        const int channels_per_filter = shape.channels / groups;
        shape = slide_over(window, shape, filters);
        total += 2.0 * static_cast<double>(shape.count()) * window.taps() * channels_per_filter;
    };
    const auto count = [&]<class Kind>(const Kind& kind) {
        if constexpr (std::is_base_of_v<Convolution, Kind>) {
            convolve(kind.window, kind.filters, kind.groups);
        } else if constexpr (std::is_same_v<Kind, LocalConvolution>) {
            convolve(kind.window, kind.filters, 1);
        } else if constexpr (std::is_same_v<Kind, Chain>) {
            for (const Convolution& link : kind.links) convolve(link.window, link.filters, link.groups);
        } else if constexpr (std::is_same_v<Kind, Attention>) {
            const double pairs = static_cast<double>(shape.pixels()) * kind.area_pixels(shape);
            total = 2 * pairs * kind.heads * (kind.key_size + kind.value_size);
        }
    };
    std::visit(count, op);
    return total;
}

}  // namespace dusknet
