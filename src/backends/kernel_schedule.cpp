#include "backends/kernel_schedule.h"

#include <algorithm>
#include <utility>

namespace dusknet {

KernelSchedule::KernelSchedule(const Graph& graph, const KernelChooser& choose, int thread_count, int image_count)
    : values(graph.values), memory(plan_memory(graph)), threads(thread_count), images(image_count) {
    size_t weights_size = 0;
    for (const Node& node : graph.nodes) {
        if (memory.has_nothing_to_do(graph, node)) continue;
        Kernel kernel = choose(node.op, operands(node, nullptr));
        worker_scratch_size = std::max(worker_scratch_size, kernel.worker_scratch_size);
        shared_scratch_size = std::max(shared_scratch_size, kernel.shared_scratch_size);
        const size_t weights_offset = claim_lines(weights_size, kernel.weights_size);
        entries.push_back({node, std::move(kernel), weights_offset});
    }
    weights = Buffer(weights_size);
}

TensorView KernelSchedule::view(ValueId value, float* arena) const {
    const auto& [offset, channel_stride, pixel_stride] = memory.placements[value];
    return {values[value], arena == nullptr ? nullptr : reinterpret_cast<std::byte*>(arena) + offset, channel_stride,
            pixel_stride};
}

Operands KernelSchedule::operands(const Node& node, float* arena) const {
    Operands result{.output = view(node.output, arena), .images = images};
    for (const ValueId input : node.inputs) result.inputs.push_back(view(input, arena));
    return result;
}

void KernelSchedule::pack(const Parameters& parameters, ThreadPool& thread_pool) const {
    for (const auto& [node, kernel, weights_offset] : entries) {
        if (kernel.pack) kernel.pack(parameters, weights.data() + weights_offset, thread_pool);
    }
}

// Far apart, or each core's prefetcher would keep pulling in lines that the next core is writing.
std::vector<WorkerMemory> KernelSchedule::make_workers() const {
    std::vector<WorkerMemory> workers(threads);
    for (WorkerMemory& worker : workers) worker.scratch = Buffer(worker_scratch_size);
    return workers;
}

ProgramSummary KernelSchedule::summarise(const Graph& graph, std::string isa) const {
    ProgramSummary summary{.isa = std::move(isa),
                           .weight_bytes = weights.size() * sizeof(float),
                           .activation_bytes = images * memory.arena_bytes,
                           .scratch_bytes = (shared_scratch_size + threads * worker_scratch_size) * sizeof(float)};
    for (const auto& [node, kernel, weights_offset] : entries) {
        size_t bytes = kernel.weights_size * word_bytes + values[node.output].bytes();
        for (const ValueId input : node.inputs) bytes += values[input].bytes();
        summary.steps.push_back({.layers = node.layers,
                                 .kernel = kernel.name,
                                 .flops = graph.flops(node) + kernel.spared_flops,
                                 .bytes = bytes,
                                 .executed_flops = graph.flops(node) * kernel.work_share,
                                 .weight_bytes = kernel.weights_size * sizeof(float)});
    }
    return summary;
}

}  // namespace dusknet
