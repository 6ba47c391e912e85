#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layers/context.h"

// A head's branches are earlier layers, which a key lists: one for each scale, the finest first.

namespace dusknet::heads {

/// The layers of the key that settles how many scales there are.
std::vector<ValueId> read_scales(LayerContext& layer, std::string_view key);

std::vector<Size> grids_of(const LayerContext& layer, std::span<const ValueId> scales);

/// One layer for each of the `grids`, each with `channels`. `meaning` says what those are, for messages.
std::vector<ValueId> read_branch(LayerContext& layer, std::string_view key, std::span<const Size> grids, int channels,
                                 const std::string& meaning);

/// The branch with a logit for each class.
std::vector<ValueId> read_scores(LayerContext& layer, std::span<const Size> grids, int classes);

/// The layer that writes `value`.
int layer_of(const Graph& graph, ValueId value);

/// The layers that hold the masks, keypoints and angles of all heads.
std::vector<int> layers_of_extras(const Graph& graph);

/// The masks, keypoints and angles of each scale. `origin` is where in its cell a box's offset starts.
std::vector<Extras> read_extras(LayerContext& layer, std::span<const Size> grids, int boxes_per_cell, float origin);

}  // namespace dusknet::heads
