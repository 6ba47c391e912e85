#pragma once

#include <memory>
#include <vector>

#include "backends/backend.h"
#include "backends/cuda/kernels/view.h"
#include "backends/cuda/op_kernel.h"
#include "graph/graph.h"
#include "graph/memory.h"

namespace dusknet::cuda {

/// Where the values of a batch lie. Each is NHWC, with its images one below the other, so that the planner
/// sees one tall image and a matrix product sees one run of pixels.
class BatchArena {
public:
    BatchArena(const Graph& graph, int images, bool half);

    size_t bytes() const;
    DeviceView view(ValueId value, std::byte* memory) const;
    bool has_nothing_to_do(const Node& node) const { return plan_.has_nothing_to_do(tall_, node); }

private:
    Graph tall_;
    MemoryPlan plan_;
    DeviceView prototype_;
};

/// All that a pass on the device needs to know, apart from the memory that it writes.
struct DeviceProgram : Program {
    struct Entry {
        Node node;
        OpKernel kernel;
    };

    std::shared_ptr<const Device> device;
    Graph graph;  // fused
    BatchArena arena;
    std::vector<Entry> entries;
    std::vector<const Anchor*> anchors;  // on the device, for each head
    std::vector<Memory> initializers;
    ProgramSummary totals;

    DeviceProgram(std::shared_ptr<const Device> target, const Graph& unfused, const Parameters& parameters,
                  const CompileOptions& options, const Tuning& tuning);

    const ProgramSummary& summary() const override { return totals; }
    std::unique_ptr<Runner> make_runner() const override;

    OpKernelContext context(const Node& node, Stream& stream, std::byte* arena_memory, std::byte* scratch) const;
};

}  // namespace dusknet::cuda
