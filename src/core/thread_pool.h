#pragma once

#include <memory>

namespace dusknet {

/// The threads that share a job. All of the project's threading goes through this class.
///
/// The caller is worker 0. Each worker starts on its own run of tasks, so that it meets the same rows of the image
/// in layer after layer, and then steals from the others. A job waits for its tasks, never for a thread: a worker
/// that is slow, asleep or descheduled only does less of the work.
class ThreadPool {
public:
    static constexpr int max_threads = 1024;

    explicit ThreadPool(int threads);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    int size() const { return size_; }

    /// Calls `body(task, worker)` for each task in [0, tasks), with denormal numbers flushed to zero. If tasks throw,
    /// the exception of the lowest is rethrown once all have run. One caller at a time, and not from inside a task.
    template <class Body>
    void for_each(int tasks, const Body& body) {
        run(tasks, {&body, [](const void* erased, int task, int worker) {
                        (*static_cast<const Body*>(erased))(task, worker);
                    }});
    }

private:
    struct Job {
        const void* body;
        void (*call)(const void* body, int task, int worker);
    };
    class Workers;

    void run(int tasks, Job job);

    int size_;
    std::unique_ptr<Workers> workers_;
};

}  // namespace dusknet
