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

}  // namespace dusknet
