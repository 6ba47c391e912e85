#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/dusknet/detector.h"
#include "api/dusknet/sweep.h"
#include "image/image.h"
#include "runtime/plan.h"

namespace dusknet {

/// Whether the verdict against `options.max_ms` would rest on too few runs.
bool needs_closer_look(const Latency& latency, const TimingOptions& options);

/// Times a detector on a 640x480 frame, after up to 5 warm-ups. Gives nothing if `listener` asks to stop.
std::optional<Latency> measure_latency(const std::shared_ptr<const Plan>& plan, const TimingOptions& options,
                                       Listener& listener);

/// The median time from an image's pixels to its objects, over `runs` or else half a second's worth.
double time_detection(const Detector& detector, const Image& image, std::optional<int> runs);

/// The "bench": all that a timing depends on besides the network: the processor, the backend, its kernels and the
/// threads.
std::string describe_bench(const PlanOptions& engine);

/// A name that is the same in processes that run on the same cores of the same host.
std::string identify_cores();

}  // namespace dusknet
