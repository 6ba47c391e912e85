#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/shape.h"

namespace dusknet {

/// Where a run stood after one of its steps. State files hold it as it is in memory.
struct StepRecord {
    static constexpr float unmeasured = -1;

    int64_t seen = 0;    // images, this step's included
    double seconds = 0;  // since step 1 began, without the time between a stop and its resumption
    int step = 0;
    Size size;
    float loss = 0;
    float average_loss = 0;
    float rate = 0;
    float map = unmeasured;
    float best_map = unmeasured;  // that of the `_best` file

    bool has_map() const { return map >= 0; }
};

/// A row of column names, and one row for each record.
std::string history_csv(std::span<const StepRecord> history);

/// An SVG picture of the loss, on a logarithmic scale, and of mAP, over a run of `steps`. `history` is not empty.
std::string history_chart(std::span<const StepRecord> history, int steps);

}  // namespace dusknet
