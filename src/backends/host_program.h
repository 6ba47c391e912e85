#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"
#include "backends/kernel_schedule.h"
#include "backends/sparse_heads.h"

namespace dusknet {

/// The program of a backend that runs on the host: one kernel per node, in a planned arena.
std::unique_ptr<Program> make_host_program(const Graph& graph, const KernelChooser& choose, std::string isa,
                                           const Parameters& parameters, int threads, ThreadPool& thread_pool,
                                           DeferredBranches deferred = {});

}  // namespace dusknet
