#pragma once

#include <cstddef>
#include <string_view>

#include "core/team.h"

namespace dusknet::cpu {

/// The best that a team can do on this machine, per millisecond.
struct MachineLimits {
    double flops = 0;
    double activation_bytes = 0;  // read from the cores' own caches
    double weight_bytes = 0;      // read from the nearest level that holds a whole network
};

/// Takes some tens of milliseconds, and about as much memory as the network, up to 256 MB.
MachineLimits measure_limits(Team& team, std::string_view max_isa, size_t network_bytes);

}  // namespace dusknet::cpu
