#pragma once

#include <array>
#include <cstdint>

#include "api/dusknet/evaluate.h"

namespace dusknet {

/// Counts true and false detections by their scores, to tell how each of the thresholds of `Curves` would fare.
class ScoreHistogram {
public:
    void add(float score, bool is_true);
    ScoreHistogram& operator+=(const ScoreHistogram& other);

    /// Fills in the curves by threshold, and the best threshold.
    void trace(int64_t labels, Curves& curves) const;

private:
    struct Bin {
        int64_t true_positives = 0;
        int64_t false_positives = 0;
    };

    std::array<Bin, Curves::steps + 1> bins_;  // by the highest threshold that the score exceeds
};

}  // namespace dusknet
