#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "core/fork.h"
#include "core/stopwatch.h"

namespace dusknet {

Session::Session(std::shared_ptr<const Plan> plan, int max_threads)
    : plan_(std::move(plan)), runner_(plan_->program().make_runner()), step_ms_(plan_->summary().steps.size()) {
    limit_threads(max_threads);
}

void Session::limit_threads(int max_threads) {
    const int threads = std::min(max_threads, plan_->threads_per_pass());
    if (!thread_pool_ || thread_pool_->size() != threads) thread_pool_ = std::make_unique<ThreadPool>(threads);
}

void Session::switch_to(std::shared_ptr<const Plan> plan) {
    if (plan == plan_) return;
    runner_ = plan->program().make_runner_from(std::move(runner_));
    plan_ = std::move(plan);
    step_ms_.resize(plan_->summary().steps.size());
}

double Session::forward() {
    const ForkDelay delay;  // OpenBLAS takes locks
    const Stopwatch pass;
    runner_->run(*thread_pool_, step_ms_);
    return pass.elapsed_ms();
}

double Session::forward(const Demand& demand) {
    const ForkDelay delay;
    const Stopwatch pass;
    runner_->run_for(demand, *thread_pool_, step_ms_);
    return pass.elapsed_ms();
}

std::span<const double> Session::step_ms() const {
    runner_->time_steps(step_ms_);
    return step_ms_;
}

}  // namespace dusknet
