#pragma once

#include <optional>
#include <span>
#include <vector>

#include "import/draft.h"
#include "import/evaluator/movement.h"

namespace dusknet::importer {

/// One channel of one layer, as a number that an Array can hold.
struct Channel {
    static constexpr int64_t per_layer = int64_t{1} << 32;

    static int64_t id(LayerId layer, int index) { return layer * per_layer + index; }
    static LayerId layer(int64_t id) { return static_cast<LayerId>(id / per_layer); }
    static int index(int64_t id) { return static_cast<int>(id % per_layer); }
};

/// A factor of an axis, along which either the channel changes or the pixel does.
struct Subaxis {
    int64_t extent = 1;
    int64_t stride = 0;  // in pixels, which count row by row through the batch; 0 if it is the channel that changes

    bool is_channels() const { return stride == 0; }
    bool operator==(const Subaxis&) const = default;
};

using Subaxes = std::vector<Subaxis>;

/// Without those of extent 1, and with neighbours joined where they can be. Equal orders then compare equal.
Subaxes simplified(const Subaxes& subaxes);

/// A tensor of the file, of any rank, whose elements are those of layers in another order.
///
/// Layers have only channels, rows and columns. So Reshape, Transpose, Slice, Gather and Concat make no layer, but only
/// another view. When a node computes on a view, its order tells what the nodes before it came to: nothing at all, a
/// route, a channel shuffle, space-to-depth, or the heads of an attention.
struct FeatureView {
    /// The layers of one size that a view shows.
    struct Scale {
        Size grid;
        Array channels;  // in the order in which the channel subaxes count them
    };

    Integers shape;
    Subaxes subaxes;            // outermost first
    std::vector<Scale> scales;  // several only in a head, where the pixels of one follow those of another
    int64_t batch = 1;
    int64_t first_pixel = 0;
    float factor = 1;  // by which it is yet to be multiplied

    /// [batch][channels][rows][columns] of a layer.
    static FeatureView of_layer(LayerId layer, Shape shape, int64_t batch);

    int rank() const { return static_cast<int>(shape.size()); }
    Size grid() const { return scales.front().grid; }
    int64_t pixels() const;
    std::span<const int64_t> channels() const { return scales.front().channels.integers(); }

    /// Whether it shows each pixel once.
    bool has_all_pixels() const;

    /// Whether it is in the order of `of_layer`, whatever its shape; and whether it has that shape too.
    bool is_planar() const;
    bool is_image() const;

    /// The subaxes of each axis. Throws if a reshape has cut across channels and pixels.
    std::vector<Subaxes> axes() const;

    /// How many channels each axis tells apart.
    Integers channel_shape() const;

    /// Whether only the channel changes along `axis`.
    bool is_channel_axis(int axis) const { return channel_shape()[axis] == shape[axis]; }

    /// The same order of the channels of `layer`.
    FeatureView showing(LayerId layer) const;

    // As the functions of evaluator/movement.h. They throw if no view can show the result.
    FeatureView reshaped(Integers new_shape) const;
    FeatureView transposed(const Integers& order) const;
    FeatureView sliced(std::span<const Stretch> stretches) const;
    FeatureView gathered(int axis, const Array& indices) const;
    FeatureView with_last_axes_swapped() const;
};

/// Joins views along an axis of channels, or the scales of a head along their pixels. Nothing if they differ otherwise.
std::optional<FeatureView> joined(std::span<const FeatureView> parts, int axis);

}  // namespace dusknet::importer
