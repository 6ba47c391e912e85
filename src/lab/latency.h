#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "api/dusknet/detector.h"
#include "api/dusknet/sweep.h"
#include "runtime/plan.h"

namespace dusknet {

/// Whether the verdict against `options.max_ms` would rest on too few runs.
bool needs_closer_look(const Latency& latency, const TimingOptions& options);

/// Times a detector on a 640x480 frame, after up to 5 warm-ups. Gives nothing if `listener` asks to stop.
std::optional<Latency> measure_latency(const std::shared_ptr<const Plan>& plan, const TimingOptions& options,
                                       Listener& listener);

struct TimedDetection {
    double ms = 0;  // from the pixels to the objects, so without `stages.read_ms`
    Timings stages;
};

/// The median of `runs`, or else of half a second's worth.
TimedDetection time_detection(const Detector& detector, const std::filesystem::path& image, std::optional<int> runs);

/// The "bench": all that a timing depends on besides the network: the processor, the backend, its kernels and the
/// threads.
std::string describe_bench(const PlanOptions& engine);

/// A name that is the same in processes that run on the same cores of the same host.
std::string identify_cores();

}  // namespace dusknet
