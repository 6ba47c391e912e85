#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/dataset.h"
#include "detect/precision.h"
#include "formats/data.h"
#include "runtime/detector.h"
#include "runtime/model.h"
#include "runtime/objects.h"

namespace dusknet {

// Darknet's settings for each of its evaluations.
inline Request request_for_map() { return {.threshold = 0.005F}; }
inline Request request_for_valid() { return {.threshold = 0.001F, .max_overlap = 0.6F, .overlap_in_pixels = true}; }
inline Request request_for_recall() { return {.threshold = 0.001F, .max_overlap = 0.4F, .proposals = true}; }

/// Throws unless the model is a detector, and so can be evaluated.
void require_boxes(const Model& model);

/// Throws if `report`, which is of the `valid` list of `data`, has met no label.
void require_labels(const PrecisionReport& report, const DataFile& data);

std::vector<Truth> truths_of(const Dataset& dataset, size_t image);

/// What a detector should find in the images of a validation set.
class AnswerKey {
public:
    /// Reads the "don't care" boxes of the images, if `data` has a `difficult` list.
    AnswerKey(Dataset valid, const DataFile& data);

    const std::vector<std::string>& images() const { return valid_.images; }

    /// Compares what was found in one of `images()` with its labels.
    void mark(size_t image, std::span<const Detection> found, PrecisionMeter& meter) const;

private:
    Dataset valid_;
    std::optional<Dataset> difficult_;
};

}  // namespace dusknet
