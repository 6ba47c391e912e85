#include "backends/host_training.h"

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"

namespace dusknet {
namespace {

/// What a thread needs to run kernels, whether alone or at the head of the whole thread pool.
struct alignas(64) Driver {
    ThreadPool alone{1};
    Buffer shared_scratch;
    std::vector<TensorView> inputs;
    std::vector<double> step_ms;
    uint64_t calls = 0;
};

class HostTraining : public TrainingProgram {
public:
    HostTraining(const TrainingGraph& training, const KernelChooser& choose, std::string isa, ParameterStore& store,
                 int images, ThreadPool& thread_pool)
        : schedule_(training.graph, choose, thread_pool.size(), images),
          summary_(schedule_.summarise(training.graph, std::move(isa))),
          store_(store),
          parameters_(store, training.transpositions),
          thread_pool_(thread_pool),
          drivers_(thread_pool.size()) {}

    const ProgramSummary& summary() const override { return summary_; }

    // Most kernels are too small to share out, so each thread packs whole ones.
    void reload() override {
        const auto pack = [&](const KernelSchedule::Entry& entry, ThreadPool& thread_pool) {
            if (entry.kernel.pack)
                entry.kernel.pack(parameters_, schedule_.weights.data() + entry.weights_offset, thread_pool);
        };
        std::vector<const KernelSchedule::Entry*> small;
        for (const KernelSchedule::Entry& entry : schedule_.entries) {
            if (4 * entry.kernel.weights_size * thread_pool_.size() > schedule_.weights.size()) {
                pack(entry, thread_pool_);
            } else {
                small.push_back(&entry);
            }
        }
        thread_pool_.for_each(static_cast<int>(small.size()),
                              [&](int task, int worker) { pack(*small[task], drivers_[worker].alone); });
    }

    void run(const MiniBatch& ends, float rolling_share, std::span<double> step_ms) override {
        if (arenas_.size() == 0) set_memory_aside();
        const Batch batch{ends, store_, rolling_share, schedule_.images, schedule_.image_stride() * word_bytes};
        const int steps = static_cast<int>(schedule_.entries.size());
        for (Driver& driver : drivers_) driver.step_ms.assign(steps, 0);
        for (int begin = 0, end = 0; begin < steps; begin = end) {
            const bool spans_batch = schedule_.entries[begin].kernel.spans_batch;
            while (end < steps && schedule_.entries[end].kernel.spans_batch == spans_batch) ++end;
            run_stage({begin, end}, spans_batch, batch);
        }
        std::ranges::fill(step_ms, 0);
        for (const Driver& driver : drivers_) {
            for (size_t step = 0; step < step_ms.size(); ++step) step_ms[step] += driver.step_ms[step];
        }
    }

private:
    void set_memory_aside() {
        arenas_ = Buffer(schedule_.images * schedule_.image_stride());
        workers_ = schedule_.make_workers();
        for (Driver& driver : drivers_) driver.shared_scratch = Buffer(schedule_.shared_scratch_size);
    }

    void run_stage(Range steps, bool spans_batch, const Batch& batch) {
        if (spans_batch || threads_per_image(batch.images, thread_pool_) > 1) {
            for (int image = 0; image < (spans_batch ? 1 : batch.images); ++image) {
                run_steps(steps, batch, image, drivers_[0], thread_pool_, workers_);
            }
            return;
        }
        thread_pool_.for_each(batch.images, [&](int image, int worker) {
            run_steps(steps, batch, image, drivers_[worker], drivers_[worker].alone, {&workers_[worker], 1});
        });
    }

    void run_steps(Range steps, Batch batch, int image, Driver& driver, ThreadPool& thread_pool,
                   std::span<WorkerMemory> workers) {
        batch.image = image;
        float* const arena = arenas_.data() + image * schedule_.image_stride();
        const uint64_t index = &driver - drivers_.data();
        Stopwatch stopwatch;
        for (int step = steps.begin; step < steps.end; ++step) {
            const auto& [node, kernel, weights_offset] = schedule_.entries[step];
            driver.inputs.clear();
            for (const ValueId input : node.inputs) driver.inputs.push_back(schedule_.view(input, arena));
            kernel.run({.inputs = driver.inputs,
                        .output = schedule_.view(node.output, arena),
                        .weights = schedule_.weights.data() + weights_offset,
                        .thread_pool = thread_pool,
                        .shared_scratch = driver.shared_scratch.data(),
                        .workers = workers,
                        .serial = ++driver.calls * drivers_.size() + index,
                        .batch = &batch});
            driver.step_ms[step] += stopwatch.lap_ms() * thread_pool.size() / thread_pool_.size();
        }
    }

    KernelSchedule schedule_;
    ProgramSummary summary_;
    ParameterStore& store_;
    TrainingParameters parameters_;
    ThreadPool& thread_pool_;
    std::vector<Driver> drivers_;
    std::vector<WorkerMemory> workers_;
    Buffer arenas_;
};

}  // namespace

int threads_per_image(int images, const ThreadPool& thread_pool) {
    // Sharing an image among threads costs about a third more than it would alone.
    return 4 * images >= 3 * round_up(images, thread_pool.size()) ? 1 : thread_pool.size();
}

std::unique_ptr<TrainingProgram> make_host_training(const TrainingGraph& training, const KernelChooser& choose,
                                                    std::string isa, ParameterStore& store, int images,
                                                    ThreadPool& thread_pool) {
    return std::make_unique<HostTraining>(training, choose, std::move(isa), store, images, thread_pool);
}

}  // namespace dusknet
