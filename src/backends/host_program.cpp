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
        const size_t arena_size = schedule.memory.arena_bytes / sizeof(float);
        const size_t worker_size = workers.empty() ? 0 : workers.front().scratch.size();
        if (std::ssize(workers) == schedule.threads && worker_size >= schedule.worker_scratch_size &&
            shared_scratch.size() >= schedule.shared_scratch_size && arena.size() >= arena_size)
            return;
        // The scratch comes first, since it gains the most from huge pages.
        std::vector<size_t> sizes(schedule.threads, std::max(worker_size, schedule.worker_scratch_size));
        sizes.push_back(std::max(shared_scratch.size(), schedule.shared_scratch_size));
        sizes.push_back(std::max(arena.size(), arena_size));
        const std::vector<Buffer> buffers = Buffer::side_by_side(sizes);
        workers.assign(schedule.threads, {});
        for (int worker = 0; worker < schedule.threads; ++worker) workers[worker].scratch = buffers[worker];
        shared_scratch = buffers[schedule.threads];
        arena = buffers.back();
    }
};

class HostRunner : public Runner {
public:
    HostRunner(const KernelSchedule& schedule, std::span<const PackedWeights> weights, const DeferredBranches& deferred,
               PassMemory memory)
        : schedule_(schedule), weights_(weights), deferred_(deferred), memory_(std::move(memory)) {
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
        is_sparse_ = false;
        run_first(operands_.size(), thread_pool, step_ms);
    }

    void run_for(const Demand& demand, ThreadPool& thread_pool, std::span<double> step_ms) override {
        if (deferred_.nodes.empty()) return run(thread_pool, step_ms);
        if (!sparse_) sparse_.emplace(deferred_, schedule_, memory_.arena.data());
        is_sparse_ = true;
        std::ranges::fill(step_ms, 0);
        run_first(sparse_->first_step(), thread_pool, step_ms);
        Stopwatch stopwatch;
        sparse_->run(demand, [&](size_t step, std::span<const std::vector<int>> pixels) {
            const Kernel& kernel = schedule_.entries[step].kernel;
            const Call call = call_of(step, thread_pool);
            pixels.empty() ? kernel.run(call) : kernel.run_pixels(call, pixels);
            step_ms[step] += stopwatch.lap_ms();
        });
    }

    std::vector<Detection> find_boxes(const Graph& graph, int slot, float threshold, Scoring scoring) override {
        return is_sparse_ ? dusknet::find_boxes(sparse_->outputs(), threshold, scoring)
                          : Runner::find_boxes(graph, slot, threshold, scoring);
    }

    std::optional<Detection> find_best_box(const Graph& graph, int slot) override {
        return is_sparse_ ? dusknet::find_best_box(sparse_->outputs()) : Runner::find_best_box(graph, slot);
    }

    PassMemory take_memory() { return std::move(memory_); }

private:
    Call call_of(size_t step, ThreadPool& thread_pool) {
        return {.inputs = operands_[step].inputs,
                .output = operands_[step].output,
                .weights = weights_[step].data(),
                .thread_pool = thread_pool,
                .shared_scratch = memory_.shared_scratch.data(),
                .workers = memory_.workers,
                .serial = ++memory_.calls};
    }

    void run_first(size_t steps, ThreadPool& thread_pool, std::span<double> step_ms) {
        Stopwatch stopwatch;
        for (size_t step = 0; step < steps; ++step) {
            schedule_.entries[step].kernel.run(call_of(step, thread_pool));
            step_ms[step] = stopwatch.lap_ms();
        }
    }

    const KernelSchedule& schedule_;
    std::span<const PackedWeights> weights_;
    const DeferredBranches& deferred_;
    PassMemory memory_;
    std::vector<Operands> operands_;
    std::optional<SparseHeads> sparse_;
    bool is_sparse_ = false;  // the last pass
};

class HostProgram : public Program {
public:
    HostProgram(KernelSchedule schedule, ProgramSummary summary, DeferredBranches deferred)
        : schedule_(std::move(schedule)), summary_(std::move(summary)), deferred_(std::move(deferred)) {
        const Buffer packed = std::exchange(schedule_.weights, {});
        for (const KernelSchedule::Entry& entry : schedule_.entries) weights_.push_back({packed, entry.weights_offset});
    }

    const ProgramSummary& summary() const override { return summary_; }
    std::unique_ptr<Runner> make_runner() const override { return make_runner_from(nullptr); }

    std::unique_ptr<Runner> make_runner_from(std::unique_ptr<Runner> spent) const override {
        auto* const donor = dynamic_cast<HostRunner*>(spent.get());
        return std::make_unique<HostRunner>(schedule_, weights_, deferred_,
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
    DeferredBranches deferred_;
    std::vector<PackedWeights> weights_;  // for each step
};

}  // namespace

std::unique_ptr<Program> make_host_program(const Graph& graph, const KernelChooser& choose, std::string isa,
                                           const Parameters& parameters, int threads, ThreadPool& thread_pool,
                                           DeferredBranches deferred) {
    KernelSchedule schedule(graph, choose, threads);
    schedule.pack(parameters, thread_pool);
    ProgramSummary summary = schedule.summarise(graph, std::move(isa));
    return std::make_unique<HostProgram>(std::move(schedule), std::move(summary), std::move(deferred));
}

}  // namespace dusknet
