#include "backends/host_program.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "core/buffer.h"
#include "core/stopwatch.h"

namespace dusknet {
namespace {

/// The packed weights of one kernel, in a buffer that those of others may lie in too.
struct PackedWeights {
    Buffer buffer;
    size_t offset = 0;

    const float* data() const { return buffer.data() + offset; }
};

/// All that a pass writes. It holds nothing from one pass to the next, so any program may take it over.
struct PassMemory {
    Buffer arena;
    Buffer shared_scratch;
    std::vector<WorkerMemory> workers;
    uint64_t calls = 0;

    void grow_for(const KernelSchedule& schedule) {
        const auto grow = [](Buffer& buffer, size_t floats) {
            if (buffer.data() == nullptr || buffer.size() < floats) buffer = Buffer(floats);
        };
        grow(arena, schedule.memory.arena_bytes / sizeof(float));
        grow(shared_scratch, schedule.shared_scratch_size);
        workers.resize(schedule.threads);
        for (WorkerMemory& worker : workers) grow(worker.scratch, schedule.worker_scratch_size);
    }
};

class HostRunner : public Runner {
public:
    HostRunner(const KernelSchedule& schedule, std::span<const PackedWeights> weights, PassMemory memory)
        : schedule_(schedule), weights_(weights), memory_(std::move(memory)) {
        memory_.grow_for(schedule);
        for (const KernelSchedule::Entry& entry : schedule.entries) {
            operands_.push_back(schedule.operands(entry.node, memory_.arena.data()));
        }
    }

    View input(int /*slot*/) override { return schedule_.view(Graph::input, memory_.arena.data()).floats(); }
    ConstView output(ValueId value, int /*slot*/) const override {
        return schedule_.view(value, memory_.arena.data()).floats();
    }

    void run(ThreadPool& thread_pool, std::span<double> step_ms) override {
        Stopwatch stopwatch;
        for (size_t step = 0; step < operands_.size(); ++step) {
            schedule_.entries[step].kernel.run({.inputs = operands_[step].inputs,
                                                .output = operands_[step].output,
                                                .weights = weights_[step].data(),
                                                .thread_pool = thread_pool,
                                                .shared_scratch = memory_.shared_scratch.data(),
                                                .workers = memory_.workers,
                                                .serial = ++memory_.calls});
            step_ms[step] = stopwatch.lap_ms();
        }
    }

    PassMemory take_memory() { return std::move(memory_); }

private:
    const KernelSchedule& schedule_;
    std::span<const PackedWeights> weights_;
    PassMemory memory_;
    std::vector<Operands> operands_;
};

class HostProgram : public Program {
public:
    HostProgram(KernelSchedule schedule, ProgramSummary summary)
        : schedule_(std::move(schedule)), summary_(std::move(summary)) {
        const Buffer packed = std::exchange(schedule_.weights, {});
        for (const KernelSchedule::Entry& entry : schedule_.entries) weights_.push_back({packed, entry.weights_offset});
    }

    const ProgramSummary& summary() const override { return summary_; }
    std::unique_ptr<Runner> make_runner() const override { return make_runner_from(nullptr); }

    std::unique_ptr<Runner> make_runner_from(std::unique_ptr<Runner> spent) const override {
        auto* const donor = dynamic_cast<HostRunner*>(spent.get());
        return std::make_unique<HostRunner>(schedule_, weights_,
                                            donor != nullptr ? donor->take_memory() : PassMemory{});
    }

    // Comparing the bytes asks nothing of the kernels, and cannot be wrong.
    void share_weights(std::span<const Program* const> siblings) override {
        const std::multimap<size_t, PackedWeights> by_size = distinct_weights(siblings);
        if (by_size.empty()) return;
        std::vector<std::pair<size_t, size_t>> own;  // steps, and their offsets in a buffer of just their weights
        size_t own_size = 0;
        for (size_t step = 0; step < weights_.size(); ++step) {
            const auto [first, last] = by_size.equal_range(size_of(step));
            const auto twin = std::find_if(first, last, [&](const auto& other) {
                return std::memcmp(other.second.data(), weights_[step].data(), size_of(step) * sizeof(float)) == 0;
            });
            if (twin != last) weights_[step] = twin->second;
            if (twin == last) own.emplace_back(step, claim_lines(own_size, size_of(step)));
        }
        const Buffer rest(own_size);
        for (const auto& [step, offset] : own) {
            std::memcpy(rest.data() + offset, weights_[step].data(), size_of(step) * sizeof(float));
            weights_[step] = {rest, offset};
        }
        summary_.weight_bytes = own_size * sizeof(float);
    }

private:
    size_t size_of(size_t step) const { return schedule_.entries[step].kernel.weights_size; }

    static std::multimap<size_t, PackedWeights> distinct_weights(std::span<const Program* const> programs) {
        std::multimap<size_t, PackedWeights> by_size;
        std::set<const float*> seen;
        for (const Program* program : programs) {
            const auto& host = dynamic_cast<const HostProgram&>(*program);
            for (size_t step = 0; step < host.weights_.size(); ++step) {
                if (host.size_of(step) > 0 && seen.insert(host.weights_[step].data()).second)
                    by_size.emplace(host.size_of(step), host.weights_[step]);
            }
        }
        return by_size;
    }

    KernelSchedule schedule_;
    ProgramSummary summary_;
    std::vector<PackedWeights> weights_;  // for each step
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
