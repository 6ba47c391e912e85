#include "backends/host_program.h"

#include <utility>

#include "core/buffer.h"
#include "core/stopwatch.h"

namespace dusknet {
namespace {

class HostRunner : public Runner {
public:
    explicit HostRunner(const KernelSchedule& schedule)
        : schedule_(schedule),
          arena_(schedule.memory.arena_bytes / sizeof(float)),
          shared_scratch_(schedule.shared_scratch_size),
          workers_(schedule.make_workers()) {
        for (const KernelSchedule::Entry& entry : schedule.entries) {
            operands_.push_back(schedule.operands(entry.node, arena_.data()));
        }
    }

    View input(int /*slot*/) override { return schedule_.view(Graph::input, arena_.data()).floats(); }
    ConstView output(ValueId value, int /*slot*/) const override {
        return schedule_.view(value, arena_.data()).floats();
    }

    void run(ThreadPool& thread_pool, std::span<double> step_ms) override {
        Stopwatch stopwatch;
        for (size_t step = 0; step < operands_.size(); ++step) {
            const KernelSchedule::Entry& entry = schedule_.entries[step];
            entry.kernel.run({.inputs = operands_[step].inputs,
                              .output = operands_[step].output,
                              .weights = schedule_.weights.data() + entry.weights_offset,
                              .thread_pool = thread_pool,
                              .shared_scratch = shared_scratch_.data(),
                              .workers = workers_,
                              .serial = ++calls_});
            step_ms[step] = stopwatch.lap_ms();
        }
    }

private:
    const KernelSchedule& schedule_;
    Buffer arena_;
    Buffer shared_scratch_;
    std::vector<WorkerMemory> workers_;
    uint64_t calls_ = 0;
    std::vector<Operands> operands_;
};

class HostProgram : public Program {
public:
    HostProgram(KernelSchedule schedule, ProgramSummary summary)
        : schedule_(std::move(schedule)), summary_(std::move(summary)) {}

    const ProgramSummary& summary() const override { return summary_; }
    std::unique_ptr<Runner> make_runner() const override { return std::make_unique<HostRunner>(schedule_); }

private:
    KernelSchedule schedule_;
    ProgramSummary summary_;
};

}  // namespace

std::unique_ptr<Program> make_host_program(const Graph& graph, const KernelChooser& choose, std::string isa,
                                           const Parameters& parameters, int threads, ThreadPool& thread_pool) {
    KernelSchedule schedule(graph, choose, threads);
    schedule.pack(parameters, thread_pool);
    ProgramSummary summary = schedule.summarise(graph, std::move(isa));
    return std::make_unique<HostProgram>(std::move(schedule), std::move(summary));
}

}  // namespace dusknet
