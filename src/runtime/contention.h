#pragma once

#include <map>
#include <span>
#include <string>

namespace dusknet {

/// How often a timing is taken before the machine is held to be busy for good.
constexpr int timing_attempts = 3;

/// Tells whether other programs kept this one from the processor while something was timed. Linux counts how long each
/// thread has waited in a run queue. Without those counts the machine seems quiet.
class ContentionWatch {
public:
    /// What one thread has been through.
    struct Waits {
        double ms = 0;
        double turns = 0;  // on a core
    };

    /// Starts to watch work that runs on so many `threads`.
    explicit ContentionWatch(int threads);

    /// Whether `work_ms` of timed work, all since the start, took longer than it would have on a quiet machine.
    bool was_busy(double work_ms) const;

    /// The share of `work_ms` that threads with these `waits` lost to other programs, on so many `cores`.
    static double lost_share(std::span<const Waits> waits, double work_ms, int threads, int cores);

private:
    int threads_;
    std::map<std::string, Waits> start_;  // by thread
};

}  // namespace dusknet
