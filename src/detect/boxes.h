#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/tensor.h"
#include "detect/detection.h"
#include "graph/head.h"

namespace dusknet {

/// A head with the raw tensor that feeds it, in either layout.
struct HeadOutput {
    const Head* head = nullptr;
    ConstView tensor;
    const std::vector<int>* cells = nullptr;  // if set, only these are read; ascending
};

enum class Scoring {
    by_class,
    by_objectness  // each box once, as class 0; a head with no objectness gives the score of its best class
};

/// Every box and class that scores above `threshold`, in the order of their box_id, in fractions of the network's
/// input. A box whose size overflows is left out.
std::vector<Detection> find_boxes(std::span<const HeadOutput> heads, float threshold,
                                  Scoring scoring = Scoring::by_class);

/// The highest-scoring box and class, however low its score.
std::optional<Detection> find_best_box(std::span<const HeadOutput> heads);

/// Writes for each cell a score that none of its boxes exceeds: its objectness, or else the score of its best class.
void find_score_bounds(const HeadOutput& output, std::span<float> bounds);

/// The channels of the head's input that those bounds depend on.
Range bounding_channels(const Head& head);

}  // namespace dusknet
