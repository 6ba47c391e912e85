#pragma once

#include <cstddef>

#include "formats/cfg/section.h"
#include "train/settings.h"

namespace dusknet {

/// The bytes that this process may still take: what the system has free, capped by its cgroup and by `ulimit -v`.
size_t available_memory();

struct MemoryNeeds {
    size_t fixed = 0;
    size_t per_image = 0;  // of a mini-batch
};

/// What is left of `available` beside a mini-batch. Throws, with the subdivisions that would work, if one does not fit.
size_t spare_memory(size_t available, MemoryNeeds needs, const TrainingSettings& settings, const Section& net);

}  // namespace dusknet
