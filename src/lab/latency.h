#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "runtime/plan.h"

namespace dusknet {

struct Latency {
    int runs = 0;
    double forward_ms = 0;  // the median pass, without resizing or NMS
    double total_ms = 0;    // the median from pixels to boxes
    double p95_ms = 0;      // from pixels to boxes
    size_t memory_bytes = 0;
    bool is_busy = false;  // other programs were in the way, so the true times may be far shorter
};

struct TimingOptions {
    std::optional<int> runs;  // by default 200, or as few as 5 for a slow network
    std::optional<float> max_ms;

    /// Whether the verdict against `max_ms` would rest on too few runs.
    bool needs_closer_look(const Latency& latency) const;
};

/// Times a detector on a 640x480 frame, after up to 5 warm-ups.
Latency measure_latency(const std::shared_ptr<const Plan>& plan, bool letterbox, const TimingOptions& options);

/// The "bench": all that a timing depends on besides the network: the processor, the backend, its kernels and the
/// threads.
std::string describe_bench(const PlanOptions& engine);

/// A name that is the same in processes that run on the same cores of the same host.
std::string identify_cores();

}  // namespace dusknet
