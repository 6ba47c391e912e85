#include "backends/plain/gather.h"

#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

namespace dusknet {
namespace {

/// One axis of a walk through an array.
struct Axis {
    int64_t length;
    int64_t stride;
};

/// The offsets that a walk visits, with the last axis fastest.
Sources walk(int64_t start, const std::vector<Axis>& axes) {
    Sources offsets{static_cast<int32_t>(start)};
    for (const auto& [length, stride] : axes) {
        Sources finer;
        finer.reserve(offsets.size() * length);
        for (const int32_t offset : offsets) {
            for (int64_t i = 0; i < length; ++i) finer.push_back(static_cast<int32_t>(offset + i * stride));
        }
        offsets = std::move(finer);
    }
    return offsets;
}

/// The offsets within `whole` of a part that lies on the op's lattice.
template <class SliceOrPad>
Sources walk_lattice(const SliceOrPad& op, Shape part, ConstView whole) {
    const int64_t row_stride = whole.shape.width * whole.pixel_stride;
    return walk(op.channel.first * whole.channel_stride + op.y.first * row_stride + op.x.first * whole.pixel_stride,
                {{part.channels, op.channel.step * whole.channel_stride},
                 {part.height, op.y.step * row_stride},
                 {part.width, op.x.step * whole.pixel_stride}});
}

Sources walk_all(ConstView view) { return walk_lattice(Slice{}, view.shape, view); }

}  // namespace

Sources sources_of(const Slice& op, ConstView input) { return walk_lattice(op, op.shape, input); }

Sources sources_of(const Pad& op, ConstView input) {
    const Sources from = walk_all(input);
    const Sources to = walk_lattice(op, input.shape, ConstView::nchw(nullptr, op.shape));
    Sources sources(op.shape.count(), no_source);
    for (size_t i = 0; i < from.size(); ++i) sources[to[i]] = from[i];
    return sources;
}

Sources sources_of(const Permute& op, ConstView input) {
    Sources planar = walk_all(input);
    if (op.dimensions.empty()) return planar;
    std::vector<Axis> axes;
    for (const int axis : op.order) {
        const auto inner = op.dimensions.begin() + axis + 1;
        axes.push_back(
            {op.dimensions[axis], std::accumulate(inner, op.dimensions.end(), int64_t{1}, std::multiplies())});
    }
    Sources sources = walk(0, axes);
    for (int32_t& source : sources) source = planar[source];
    return sources;
}

}  // namespace dusknet
