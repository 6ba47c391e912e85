#pragma once

#include <span>
#include <string>
#include <string_view>

#include "import/feature_view.h"

namespace dusknet::importer {

/// Adds layers to a draft on behalf of one node, and turns views into layers. It throws where no layers give a view.
class LayerMaker {
public:
    LayerMaker(Draft& draft, std::string_view node, int64_t batch) : draft_(draft), node_(node), batch_(batch) {}

    const Draft& draft() const { return draft_; }
    Shape shape(LayerId layer) const { return draft_[layer].shape; }
    FeatureView view_of(LayerId layer) const { return FeatureView::of_layer(layer, shape(layer), batch_); }

    LayerId add(DraftLayer layer);
    LayerId activate(LayerId input, std::string_view activation);

    /// factors * x + offsets. Each has a value for each channel, or one for all.
    LayerId scale(LayerId input, std::span<const float> factors, std::span<const float> offsets);
    LayerId scale(LayerId input, float factor, float offset = 0) { return scale(input, {&factor, 1}, {&offset, 1}); }

    /// The layer that has these channels in this order: one that there is, a [route] or a [channel_shuffle].
    LayerId with_channels(std::span<const int64_t> channels);

    /// That of a view's channels, however its pixels are arranged. `FeatureView::showing` leads back.
    LayerId channels_of(const FeatureView& view);

    /// The layer of which a view of four axes is [batch][channels][rows][columns].
    LayerId image_of(const FeatureView& view);

    /// The same view, of a [channel_shuffle] if it shows one. Slices of it are then plain runs of channels.
    FeatureView settled(const FeatureView& view);

    /// Every `stride`-th pixel of an image, as channels of a [space_to_depth]. Nothing if `view` is something else.
    std::optional<FeatureView> as_phase(const FeatureView& view, int stride);

    /// Between blocks of pixels and channels, which are in the order [row of the block][column][channel].
    LayerId space_to_depth(LayerId input, int stride);
    LayerId depth_to_space(LayerId input, int stride);

    /// `margins` are the top, left, bottom and right.
    LayerId slice(LayerId input, const Integers& margins, Size strides = {1, 1});

private:
    LayerId route(std::span<const LayerId> layers, int channels, std::vector<KeyValue> settings = {});
    LayerId routed(std::span<const int64_t> channels);
    std::optional<LayerId> shuffled(std::span<const int64_t> channels);
    LayerId all_pixels_of(const FeatureView& view);

    Draft& draft_;
    std::string node_;
    int64_t batch_;
};

}  // namespace dusknet::importer
