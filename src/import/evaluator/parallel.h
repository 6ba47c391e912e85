#pragma once

#include <cstdint>
#include <functional>

#include "core/thread_pool.h"

namespace dusknet::importer {

/// While one lives, the nodes that this thread evaluates share their large arrays among the pool's threads.
class EvaluationThreads {
public:
    explicit EvaluationThreads(ThreadPool& thread_pool);
    ~EvaluationThreads();
    EvaluationThreads(const EvaluationThreads&) = delete;
    EvaluationThreads& operator=(const EvaluationThreads&) = delete;

private:
    ThreadPool* previous_;
};

/// Calls `body(begin, end)` for parts of `items` things that hold `values_each` values, perhaps on several threads.
/// The parts do not depend on the threads.
void for_each_part(int64_t items, int64_t values_each, const std::function<void(int64_t, int64_t)>& body);

}  // namespace dusknet::importer
