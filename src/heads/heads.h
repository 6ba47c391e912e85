#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/cfg/keys.h"
#include "formats/labels.h"
#include "graph/graph.h"

// What the library may ask of a head, whatever its kind. For its boxes, see detect/boxes.h.

namespace dusknet {

/// What holds for all heads of one kind.
struct HeadTraits {
    std::string_view section;         // its name in a cfg
    std::optional<int> darknet_type;  // the number under which Darknet lists such a head
    bool is_multi_scale = true;       // its `random` asks for training at several sizes
    bool has_label_limit = true;      // `new` sets its `max`
    bool keeps_adam_rate = false;     // from scratch, it learns sooner at its cfg's rate for Adam than at that of `new`
    std::string_view no_loss_remedy = "use a head that has a loss, such as [yolo]";
};

const HeadTraits& traits_of(const Head& head);

/// The settings that decide what the head's input means. Int8 files hold a checksum of this text.
std::string fingerprint_of(const Head& head);

/// Changes `arrays`, which are those of `graph`, to the shapes that they would have if the head had other classes.
void resize_for_classes(const Graph& graph, const Head& head, int classes, std::span<ParameterSpec> arrays);

/// The settings that give a head its `own` among the `anchors` of all heads, which are in pixels of the `input`.
std::vector<Setting> anchor_settings(const Head& head, std::span<const Anchor> anchors, Range own, Size input);

/// Rejects, through the `keys` of the head's section, whatever keeps it from training. `previous` is the section
/// before.
void check_trainable(const Head& head, Keys& keys, const Section* previous);

/// The biases with which the layer that writes `value` should start.
struct InitialBiases {
    ValueId value = 0;
    std::vector<float> biases;
};

std::vector<InitialBiases> initial_biases(const Head& head);

/// The graph to train. The scales of one section compete for each label, so its loss needs them as one head, whose
/// input is a flat table of [scale][row][column][channel].
Graph with_scales_joined(Graph graph);

/// Compares one head's input `raw` with one image's labels, and writes into `delta`, which must hold zeros, the
/// negative gradient. `head` is from the graph at the size being trained, with its scales joined, and `seen` counts
/// the images of earlier steps. Safe from several threads at once.
///
/// Returns the cost as Darknet reports it. The loss of a step is its mean over the heads and the images.
double head_loss(const Head& head, ConstView raw, std::span<const Label> labels, int64_t seen, View delta);

}  // namespace dusknet
