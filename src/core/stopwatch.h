#pragma once

#include <chrono>
#include <utility>

namespace dusknet {

class Stopwatch {
public:
    double elapsed_ms() const { return Milliseconds(Clock::now() - start_).count(); }

    /// The time since the last lap. Laps add up exactly: each starts at the reading that ended the one before.
    double lap_ms() {
        const Clock::time_point now = Clock::now();
        return Milliseconds(now - std::exchange(start_, now)).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    using Milliseconds = std::chrono::duration<double, std::milli>;

    Clock::time_point start_ = Clock::now();
};

}  // namespace dusknet
