#pragma once

#include <cstddef>
#include <string_view>

#include "api/dusknet/profile.h"
#include "core/thread_pool.h"

namespace dusknet::cpu {

/// Takes some tens of milliseconds, and about as much memory as the network, up to 256 MB.
MachineLimits measure_limits(ThreadPool& thread_pool, std::string_view max_isa, size_t network_bytes);

}  // namespace dusknet::cpu
