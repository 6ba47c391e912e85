#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "backends/kernel.h"
#include "core/buffer.h"
#include "graph/memory.h"

namespace dusknet {

using KernelChooser = std::function<Kernel(const Op&, const Operands&)>;

/// All that a pass on the host needs to know, apart from the memory that it writes.
struct KernelSchedule {
    struct Entry {
        Node node;
        Kernel kernel;
        size_t weights_offset;
    };

    std::vector<TensorType> values;
    MemoryPlan memory;
    int threads;
    int images;  // each has an arena of its own
    std::vector<Entry> entries;
    Buffer weights;
    size_t worker_scratch_size = 0;
    size_t shared_scratch_size = 0;

    KernelSchedule(const Graph& graph, const KernelChooser& choose, int thread_count, int image_count = 1);

    /// The floats from one image's arena to the next.
    ptrdiff_t image_stride() const { return staggered(static_cast<ptrdiff_t>(memory.arena_bytes / sizeof(float))); }
    TensorView view(ValueId value, float* arena) const;
    Operands operands(const Node& node, float* arena) const;

    void pack(const Parameters& parameters, ThreadPool& thread_pool) const;
    std::vector<WorkerMemory> make_workers() const;
    ProgramSummary summarise(const Graph& graph, std::string isa) const;
};

}  // namespace dusknet
