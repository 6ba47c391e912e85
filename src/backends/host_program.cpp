#include "backends/host_program.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/stopwatch.h"
#include "graph/memory.h"

namespace dusknet {
namespace {

/// All that a pass needs to know, apart from the memory that it writes.
struct Schedule {
    struct Entry {
        Node node;
        Kernel kernel;
        size_t weights_offset;
    };

    std::vector<TensorType> values;
    MemoryPlan memory;
    std::vector<Entry> entries;
    Buffer weights;
    size_t worker_scratch_size = 0;
    size_t shared_scratch_size = 0;
    int threads = 1;

    size_t scratch_size() const { return shared_scratch_size + threads * worker_scratch_size; }

    View view(ValueId value, float* arena) const {
        const auto& [offset, channel_stride, pixel_stride] = memory.placements[value];
        return {arena == nullptr ? nullptr : arena + offset, values[value].shape, channel_stride, pixel_stride};
    }

    Operands operands(const Node& node, float* arena) const {
        Operands result{.output = view(node.output, arena)};
        for (const ValueId input : node.inputs) result.inputs.push_back(view(input, arena));
        return result;
    }
};

class HostRunner : public Runner {
public:
    explicit HostRunner(const Schedule& schedule)
        : schedule_(schedule), arena_(schedule.memory.arena_size), shared_scratch_(schedule.shared_scratch_size) {
        // Far apart, or each core's prefetcher would keep pulling in lines that the next core is writing.
        for (int worker = 0; worker < schedule.threads; ++worker)
            workers_.push_back({Buffer(schedule.worker_scratch_size)});
        for (const Schedule::Entry& entry : schedule.entries) {
            operands_.push_back(schedule.operands(entry.node, arena_.data()));
        }
    }

    View input() override { return schedule_.view(Graph::input, arena_.data()); }
    ConstView output(ValueId value) const override { return schedule_.view(value, arena_.data()); }

    void run(Team& team, std::span<double> step_ms) override {
        Stopwatch stopwatch;
        for (size_t step = 0; step < operands_.size(); ++step) {
            const Schedule::Entry& entry = schedule_.entries[step];
            entry.kernel.run({.inputs = operands_[step].inputs,
                              .output = operands_[step].output,
                              .weights = schedule_.weights.data() + entry.weights_offset,
                              .team = team,
                              .shared_scratch = shared_scratch_.data(),
                              .workers = workers_,
                              .serial = ++calls_});
            step_ms[step] = stopwatch.lap_ms();
        }
    }

private:
    const Schedule& schedule_;
    Buffer arena_;
    Buffer shared_scratch_;
    std::vector<WorkerMemory> workers_;
    uint64_t calls_ = 0;
    std::vector<Operands> operands_;
};

class HostProgram : public Program {
public:
    HostProgram(Schedule schedule, ProgramSummary summary)
        : schedule_(std::move(schedule)), summary_(std::move(summary)) {}

    const ProgramSummary& summary() const override { return summary_; }
    std::unique_ptr<Runner> make_runner() const override { return std::make_unique<HostRunner>(schedule_); }

private:
    Schedule schedule_;
    ProgramSummary summary_;
};

Schedule make_schedule(const Graph& graph, const KernelChooser& choose, int threads) {
    Schedule schedule{.values = graph.values, .memory = plan_memory(graph), .threads = threads};
    size_t weights_size = 0;
    for (const Node& node : graph.nodes) {
        if (schedule.memory.has_nothing_to_do(graph, node)) continue;
        schedule.entries.push_back({node, choose(node.op, schedule.operands(node, nullptr)), weights_size});
        const Kernel& kernel = schedule.entries.back().kernel;
        weights_size += round_up<size_t>(kernel.weights_size, cache_line_floats);
        schedule.worker_scratch_size = std::max(schedule.worker_scratch_size, kernel.worker_scratch_size);
        schedule.shared_scratch_size = std::max(schedule.shared_scratch_size, kernel.shared_scratch_size);
    }
    schedule.weights = Buffer(weights_size);
    return schedule;
}

ProgramSummary summarise(const Graph& graph, const Schedule& schedule, std::string isa) {
    ProgramSummary summary{.isa = std::move(isa),
                           .weight_bytes = schedule.weights.size() * sizeof(float),
                           .activation_bytes = schedule.memory.arena_size * sizeof(float),
                           .scratch_bytes = schedule.scratch_size() * sizeof(float)};
    for (const auto& [node, kernel, weights_offset] : schedule.entries) {
        size_t floats = kernel.weights_size + graph.shape(node.output).count();
        for (const Shape& input : graph.input_shapes(node)) floats += input.count();
        summary.steps.push_back({.layers = node.layers,
                                 .kernel = kernel.name,
                                 .flops = graph.flops(node),
                                 .bytes = floats * sizeof(float),
                                 .executed_flops = graph.flops(node) * kernel.work_share,
                                 .weight_bytes = kernel.weights_size * sizeof(float)});
    }
    return summary;
}

}  // namespace

std::unique_ptr<Program> make_host_program(const Graph& graph, const KernelChooser& choose, std::string isa,
                                           const Parameters& parameters, int threads, Team& team) {
    Schedule schedule = make_schedule(graph, choose, threads);
    for (const auto& [node, kernel, weights_offset] : schedule.entries) {
        if (kernel.pack) kernel.pack(parameters, schedule.weights.data() + weights_offset, team);
    }
    ProgramSummary summary = summarise(graph, schedule, std::move(isa));
    return std::make_unique<HostProgram>(std::move(schedule), std::move(summary));
}

}  // namespace dusknet
