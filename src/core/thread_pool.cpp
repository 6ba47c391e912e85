#include "core/thread_pool.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/fork.h"
#include "core/stopwatch.h"

namespace dusknet {
namespace {

/// A run of unclaimed tasks. Its owner takes from the front and thieves from the back.
class alignas(64) TaskQueue {
public:
    void fill(Range tasks) { tasks_.store(tasks, std::memory_order_release); }

    std::optional<int> take(bool from_front) {
        Range seen = tasks_.load(std::memory_order_relaxed);
        while (seen.size() > 0) {
            const Range rest = from_front ? Range{seen.begin + 1, seen.end} : Range{seen.begin, seen.end - 1};
            if (tasks_.compare_exchange_weak(seen, rest, std::memory_order_acquire)) {
                return from_front ? seen.begin : rest.end;
            }
        }
        return std::nullopt;
    }

private:
    std::atomic<Range> tasks_;
};

/// Keeps OpenBLAS from starting threads within a task. OpenMP's setting is one for each thread.
class NoNestedThreads {
public:
    NoNestedThreads() { omp_set_num_threads(1); }
    ~NoNestedThreads() { omp_set_num_threads(callers_setting_); }
    NoNestedThreads(const NoNestedThreads&) = delete;
    NoNestedThreads& operator=(const NoNestedThreads&) = delete;

private:
    int callers_setting_ = omp_get_max_threads();
};

/// Waits for about as long as the gap between two layers, offering the core to others for most of that time.
template <class Condition>
bool wait_briefly(const Condition& ready) {
    constexpr double spin_ms = 0.005;
    constexpr double patience_ms = 0.5;
    const Stopwatch waiting;
    while (!ready()) {
        const double waited = waiting.elapsed_ms();
        if (waited > patience_ms) return false;
        if (waited > spin_ms) std::this_thread::yield();
    }
    return true;
}

/// Returns once `counter` has a value that satisfies `ready`, sleeping if that takes long.
template <class Condition>
void await(const std::atomic<int>& counter, const Condition& ready) {
    if (wait_briefly([&] { return ready(counter.load()); })) return;
    for (int seen = counter.load(); !ready(seen); seen = counter.load()) counter.wait(seen);
}

}  // namespace

class ThreadPool::Workers {
public:
    explicit Workers(int threads) : queues_(threads) {
        if (threads > 1) host_ = std::jthread([this] { hold_region(); });
    }

    ~Workers() {
        dismissed_ = true;
        dismissed_.notify_all();
        announce();
    }

    /// Its threads then live only in an ancestor of this process, so it can be neither used nor joined.
    bool is_inherited() const { return generation_ != fork_generation(); }

    void run(int tasks, Job job) {
        job_ = job;
        unfinished_.store(tasks, std::memory_order_relaxed);
        const int workers = std::min(tasks, size());
        busy_workers_.store(workers, std::memory_order_relaxed);
        for (int worker = 0; worker < workers; ++worker) queues_[worker].fill(share_of(tasks, workers, worker));
        if (workers > 1) announce();
        work(0);
        await(unfinished_, [](int count) { return count == 0; });
        if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }

private:
    int size() const { return static_cast<int>(queues_.size()); }

    void announce() {
        ++announcements_;
        announcements_.notify_all();
    }

    // libgomp's barriers wait for every thread and spin for milliseconds meanwhile, which is ruinous on a busy
    // machine. So one region lasts as long as the thread pool, and the caller stays outside it. libgomp keeps
    // its pool with the thread that opens the region, so a forked child's new host starts a new pool.
    void hold_region() {
        // OMP_PROC_BIND puts a region's first thread on the caller's core, where it had better stay idle.
        const int first_worker = omp_get_proc_bind() == omp_proc_bind_false ? 1 : 0;
#pragma omp parallel num_threads(size() - first_worker)
        {
            const int worker = first_worker + omp_get_thread_num();
            if (worker > 0) serve(worker);
            dismissed_.wait(false);
        }
    }

    void serve(int worker) {
        for (int seen = announcements_; !dismissed_; seen = announcements_) {
            work(worker);
            await(announcements_, [seen](int count) { return count != seen; });
        }
    }

    void work(int worker) {
        const FlushDenormals flushing;
        const NoNestedThreads alone;
        const int workers = busy_workers_.load(std::memory_order_relaxed);
        for (int distance = 0; worker < workers && distance < workers; ++distance) {
            TaskQueue& queue = queues_[(worker + distance) % workers];
            int finished = 0;
            for (; const std::optional<int> task = queue.take(distance == 0); ++finished) attempt(*task, worker);
            if (finished > 0 && (unfinished_ -= finished) == 0 && worker > 0) unfinished_.notify_one();
        }
    }

    // A claimed task keeps its job open, so job_ cannot change under a worker that arrives late.
    void attempt(int task, int worker) {
        try {
            job_.call(job_.body, task, worker);
        } catch (...) {
            const std::scoped_lock lock(failure_mutex_);
            if (failure_ && failed_task_ < task) return;
            failure_ = std::current_exception();
            failed_task_ = task;
        }
    }

    int generation_ = fork_generation();
    std::vector<TaskQueue> queues_;
    alignas(64) std::atomic<int> announcements_ = 0;
    Job job_{};
    std::atomic<int> busy_workers_ = 0;
    std::atomic<bool> dismissed_ = false;
    alignas(64) std::atomic<int> unfinished_ = 0;
    std::mutex failure_mutex_;
    std::exception_ptr failure_;
    int failed_task_ = 0;
    std::jthread host_;  // last, so that it is joined while the rest is still alive
};

ThreadPool::ThreadPool(int threads) : size_(threads) {
    if (threads < 1 || threads > max_threads) {
        throw Error("cannot run on " + std::to_string(threads) + " threads",
                    "choose from 1 to " + std::to_string(max_threads));
    }
    workers_ = std::make_unique<Workers>(threads);
}

ThreadPool::~ThreadPool() {
    if (workers_->is_inherited()) std::ignore = workers_.release();
}

void ThreadPool::run(int tasks, Job job) {
    if (workers_->is_inherited()) std::ignore = std::exchange(workers_, std::make_unique<Workers>(size_)).release();
    workers_->run(tasks, job);
}

}  // namespace dusknet
