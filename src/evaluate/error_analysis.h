#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/shape.h"
#include "detect/precision.h"

namespace dusknet {

struct ImageLabels {
    std::vector<Truth> objects;
    std::vector<Truth> difficult;
    std::vector<Truth> crowds;
};

/// An image whose detections a PrecisionMeter has matched with its labels.
struct MatchedImage {
    std::string file;
    Size size;
    ImageLabels labels;
    std::vector<Detection> found;
    std::vector<Outcome> outcomes = {};
};

/// Finds out, image by image, where a detector goes wrong and where the labels may. It keeps only the worst cases, so
/// its memory does not grow with the number of images.
class ErrorAnalysis {
public:
    ErrorAnalysis(int classes, PrecisionOptions options);

    void add(const MatchedImage& image);

    /// Fills in the sizes, the confusion matrix, the worst images and the suspect labels. `report` has its curves.
    void complete(PrecisionReport& report) const;

private:
    struct Suspicion {
        double weight = 0;
        SuspectLabel suspect;
    };

    class Comparison;

    PrecisionOptions options_;
    int64_t images_ = 0;
    std::vector<PrecisionMeter> by_size_;
    std::map<std::pair<std::optional<int>, std::optional<int>>, int64_t> confusion_;  // by label, then by detection
    std::vector<ImageMistakes> worst_images_;
    std::vector<std::vector<Suspicion>> suspicions_;  // by class, since only the end tells which classes to trust
};

}  // namespace dusknet
