#include "import/feature_view.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/error.h"

namespace dusknet::importer {
namespace {

Error mixes_channels_and_pixels() { return Error("mixes channels and pixels in a way that no layer does"); }

Array channels_of(LayerId layer, int64_t count) {
    Integers ids(count);
    std::iota(ids.begin(), ids.end(), Channel::id(layer, 0));
    return {{count}, std::move(ids)};
}

Subaxes flattened(const std::vector<Subaxes>& axes) {
    Subaxes all;
    for (const Subaxes& axis : axes) all.insert(all.end(), axis.begin(), axis.end());
    return simplified(all);
}

/// `view` with these axes, and with `move` applied to each table of channels, shaped by the view's old axes.
template <class Move>
FeatureView moved(FeatureView view, Integers shape, const std::vector<Subaxes>& axes, const Move& move) {
    const Integers table = view.channel_shape();
    for (FeatureView::Scale& scale : view.scales) scale.channels = move(scale.channels.reshaped(table));
    if (product(shape) == 0) throw Error("gives an empty tensor");
    view.shape = std::move(shape);
    view.subaxes = flattened(axes);
    return view;
}

std::vector<Subaxes> axes_beside(const FeatureView& view, int axis) {
    std::vector<Subaxes> axes = view.axes();
    axes[axis].clear();
    return axes;
}

std::optional<FeatureView> joined_channels(std::span<const FeatureView> parts, int axis, Integers shape) {
    const FeatureView& first = parts.front();
    std::vector<Subaxes> axes = axes_beside(first, axis);
    const auto same_grid = [](const FeatureView::Scale& a, const FeatureView::Scale& b) { return a.grid == b.grid; };
    for (const FeatureView& part : parts) {
        if (!part.is_channel_axis(axis) || axes_beside(part, axis) != axes || part.first_pixel != first.first_pixel ||
            !std::ranges::equal(part.scales, first.scales, same_grid)) {
            return std::nullopt;
        }
    }
    axes[axis] = {{shape[axis]}};
    size_t scale = 0;
    return moved(first, std::move(shape), axes, [&](const Array& /*own*/) {
        std::vector<Array> tables;
        for (const FeatureView& part : parts)
            tables.push_back(part.scales[scale].channels.reshaped(part.channel_shape()));
        ++scale;
        return concatenated(tables, axis);
    });
}

std::optional<FeatureView> joined_scales(std::span<const FeatureView> parts, int axis, Integers shape) {
    FeatureView all = parts.front();
    all.scales.clear();
    for (const FeatureView& part : parts) {
        if (!part.has_all_pixels() || part.axes()[axis] != simplified({{part.pixels(), 1}}) ||
            part.channel_shape() != parts.front().channel_shape()) {
            return std::nullopt;
        }
        std::ranges::copy(part.scales, std::back_inserter(all.scales));
    }
    std::vector<Subaxes> axes = axes_beside(parts.front(), axis);
    for (Subaxes& others : axes) {
        for (Subaxis& of_batch : others) of_batch.stride = of_batch.stride / parts.front().pixels() * shape[axis];
    }
    axes[axis] = {{shape[axis], 1}};
    all.subaxes = flattened(axes);
    all.shape = std::move(shape);
    return all;
}

}  // namespace

Subaxes simplified(const Subaxes& subaxes) {
    Subaxes result;
    for (const Subaxis inner : subaxes) {
        if (inner.extent == 1) continue;
        if (!result.empty() && result.back().stride == inner.extent * inner.stride) {
            result.back() = {result.back().extent * inner.extent, inner.stride};
        } else {
            result.push_back(inner);
        }
    }
    return result;
}

FeatureView FeatureView::of_layer(LayerId layer, Shape shape, int64_t batch) {
    return {.shape = {batch, shape.channels, shape.height, shape.width},
            .subaxes = simplified({{batch, shape.pixels()}, {shape.channels}, {shape.pixels(), 1}}),
            .scales = {{shape.size(), channels_of(layer, shape.channels)}},
            .batch = batch};
}

int64_t FeatureView::pixels() const {
    int64_t total = 0;
    for (const Scale& scale : scales) total += int64_t{scale.grid.width} * scale.grid.height;
    return total;
}

bool FeatureView::has_all_pixels() const { return product(shape) == batch * pixels() * std::ssize(channels()); }

bool FeatureView::is_planar() const {
    return scales.size() == 1 && subaxes == simplified({{batch, pixels()}, {std::ssize(channels())}, {pixels(), 1}});
}

bool FeatureView::is_image() const {
    return is_planar() && shape == Integers{batch, std::ssize(channels()), grid().height, grid().width};
}

std::vector<Subaxes> FeatureView::axes() const {
    std::vector<Subaxes> result(shape.size());
    auto next = subaxes.begin();
    Subaxis rest;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        for (int64_t wanted = shape[axis]; wanted > 1;) {
            if (rest.extent == 1) rest = *next++;
            const int64_t taken = std::min(wanted, rest.extent);
            if (wanted % taken != 0 || rest.extent % taken != 0) throw mixes_channels_and_pixels();
            rest.extent /= taken;
            wanted /= taken;
            result[axis].push_back({taken, rest.stride * rest.extent});
        }
    }
    return result;
}

Integers FeatureView::channel_shape() const {
    Integers extents;
    for (const Subaxes& axis : axes()) {
        int64_t& extent = extents.emplace_back(1);
        for (const Subaxis subaxis : axis) extent *= subaxis.is_channels() ? subaxis.extent : 1;
    }
    return extents;
}

FeatureView FeatureView::showing(LayerId layer) const {
    FeatureView view = *this;
    view.scales = {{grid(), channels_of(layer, std::ssize(channels()))}};
    view.factor = 1;
    return view;
}

FeatureView FeatureView::reshaped(Integers new_shape) const {
    if (product(new_shape) != product(shape))
        throw Error("cannot make " + shape_text(new_shape) + " of " + shape_text(shape));
    FeatureView view = *this;
    view.shape = std::move(new_shape);
    return view;
}

FeatureView FeatureView::transposed(const Integers& order) const {
    const std::vector<Subaxes> before = axes();
    std::vector<Subaxes> after;
    Integers new_shape;
    for (const int64_t axis : order) {
        after.push_back(before[axis]);
        new_shape.push_back(shape[axis]);
    }
    return moved(*this, new_shape, after, [&](const Array& table) { return importer::transposed(table, order); });
}

FeatureView FeatureView::with_last_axes_swapped() const {
    if (rank() < 2) throw mixes_channels_and_pixels();
    Integers order(rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank() - 2], order[rank() - 1]);
    return transposed(order);
}

FeatureView FeatureView::sliced(std::span<const Stretch> stretches) const {
    std::vector<Subaxes> after = axes();
    const Integers table = channel_shape();
    std::vector<Stretch> of_table;
    Integers new_shape;
    int64_t skipped = 0;
    for (int axis = 0; axis < rank(); ++axis) {
        const auto [first, step, count] = stretches[axis];
        new_shape.push_back(count);
        of_table.push_back({.count = table[axis]});
        if (count == shape[axis] && step == 1) continue;
        if (table[axis] == shape[axis]) {
            of_table.back() = stretches[axis];
            after[axis] = {{count}};
            continue;
        }
        if (after[axis].size() != 1 || step < 1 || scales.size() > 1) throw mixes_channels_and_pixels();
        skipped += first * after[axis][0].stride;
        after[axis] = {{count, std::min(step, shape[axis]) * after[axis][0].stride}};
    }
    FeatureView view =
        moved(*this, new_shape, after, [&](const Array& own) { return importer::sliced(own, of_table); });
    view.first_pixel += skipped;
    return view;
}

FeatureView FeatureView::gathered(int axis, const Array& indices) const {
    if (!is_channel_axis(axis)) throw mixes_channels_and_pixels();
    std::vector<Subaxes> after = axes();
    after[axis] = {{indices.count()}};
    Integers new_shape = shape;
    new_shape.insert(new_shape.erase(new_shape.begin() + axis), indices.shape().begin(), indices.shape().end());
    return moved(*this, new_shape, after, [&](const Array& table) { return importer::gathered(table, axis, indices); });
}

std::optional<FeatureView> joined(std::span<const FeatureView> parts, int axis) {
    Integers shape = parts.front().shape;
    int64_t extent = 0;
    for (const FeatureView& part : parts) {
        if (part.rank() != std::ssize(shape) || part.factor != parts.front().factor) return std::nullopt;
        extent += shape[axis] = part.shape[axis];
        if (part.shape != shape) return std::nullopt;
    }
    shape[axis] = extent;
    std::optional<FeatureView> view = joined_channels(parts, axis, shape);
    return view ? view : joined_scales(parts, axis, shape);
}

}  // namespace dusknet::importer
