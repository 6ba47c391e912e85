#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dataset/dataset.h"
#include "detect/precision.h"
#include "evaluate/error_analysis.h"
#include "runtime/network.h"
#include "runtime/objects.h"

namespace dusknet {

/// Throws unless the model is a detector, and so can be evaluated.
void require_boxes(const Model& model);

/// What a detector should find in the images of a validation set.
class GroundTruth {
public:
    /// Reads the "don't care" boxes of the images, if `data` has a `difficult` list.
    GroundTruth(Dataset valid, const DataFile& data);
    explicit GroundTruth(Dataset valid) : valid_(std::move(valid)) {}

    /// For a set that numbers its classes in its own way: its class i is class `namesakes[i]` of the model, or none.
    /// Objects of the model's other classes count neither for nor against it.
    void set_namesakes(std::span<const int> namesakes, int model_classes);

    const std::vector<std::string>& images() const { return valid_.images; }
    int classes() const { return static_cast<int>(valid_.labels_per_class.size()); }

    ImageLabels labels(size_t image) const;

    /// A model's detections, with their classes numbered as the labels' are.
    std::vector<Detection> renumbered(std::span<const Detection> found) const;

    /// Adds to `meter` what was found in one of `images()`, with that image's labels.
    void match(size_t image, std::span<const Detection> found, PrecisionMeter& meter) const;

private:
    Dataset valid_;
    std::optional<Dataset> difficult_;
    std::vector<int> own_classes_;  // for each class of the model; none if they are numbered alike
};

struct MapSettings {
    PrecisionOptions precision;
    Request request{.threshold = 0.005F, .masks = false};  // Darknet's threshold
    size_t images = SIZE_MAX;                              // only so many, from the first on
    std::function<void(size_t image, const std::vector<Detection>& found)> on_image;
    bool analyses = false;  // also gives the curves, the sizes and the mistakes
};

/// The one way to mAP: `evaluate`, `quantize`, training and sweeps all take it. The classes get no names.
PrecisionReport measure_map(const Detector& detector, const GroundTruth& truth, const MapSettings& settings,
                            Listener& listener = no_listener());

}  // namespace dusknet
