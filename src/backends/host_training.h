#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"
#include "backends/kernel_schedule.h"
#include "graph/differentiate.h"

namespace dusknet {

/// The threads that share a kernel for one image. It is 1 if there are images enough to keep the thread pool busy: each
/// thread then takes a whole image through every kernel up to the next that spans the batch, which keeps it in the
/// cache.
int threads_per_image(int images, const ThreadPool& thread_pool);

/// The training program of a backend that runs on the host.
std::unique_ptr<TrainingProgram> make_host_training(const TrainingGraph& training, const KernelChooser& choose,
                                                    std::string isa, ParameterStore& store, int images,
                                                    ThreadPool& thread_pool);

}  // namespace dusknet
