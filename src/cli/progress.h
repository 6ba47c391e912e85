#pragma once

#include <cstddef>
#include <string>

#include "core/stopwatch.h"

namespace dusknet::cli {

/// A progress bar on stderr, if that is a terminal. It gives way to other text.
class Progress {
public:
    explicit Progress(size_t total);

    /// Counts one more image as done.
    void advance(bool failed);

    size_t failures() const { return failures_; }

    /// "103 images in 0.52 s, 198.1 a second", as a line.
    std::string summary() const;

private:
    double seconds() const { return since_start_.elapsed_ms() / 1000; }

    size_t total_;
    size_t done_ = 0;
    size_t failures_ = 0;
    Stopwatch since_start_;
};

}  // namespace dusknet::cli
