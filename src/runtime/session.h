#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/thread_pool.h"
#include "runtime/plan.h"

namespace dusknet {

/// The memory and threads to run a plan, one pass at a time.
class Session {
public:
    /// With the plan's threads, unless it is given fewer.
    explicit Session(std::shared_ptr<const Plan> plan, int max_threads = ThreadPool::max_threads);

    void limit_threads(int max_threads);

    /// Goes on with another plan of the same options, keeping its threads and what memory it can. If that throws, the
    /// session is of no more use.
    void switch_to(std::shared_ptr<const Plan> plan);

    const Plan& plan() const { return *plan_; }

    /// Idle between passes, so the work around a pass, such as resizing, may use it.
    ThreadPool& thread_pool() { return *thread_pool_; }

    /// Planar, to be filled before a pass, which leaves it as it is.
    View input(int slot = 0) { return runner_->input(slot); }

    /// Makes the input of an image as the graph says, on the device if there is one.
    void set_image(const ImageView& image, int slot = 0) {
        runner_->set_image(slot, image, plan_->graph().preprocessing, *thread_pool_);
    }

    /// Runs a pass, allocating nothing, and returns its wall time in milliseconds.
    double forward();

    /// The same for a detector, as `Runner::run_for` does it.
    double forward(const Demand& demand);

    /// One of the graph's outputs, in the backend's layout. Valid until the next pass.
    ConstView output(ValueId value, int slot = 0) const { return runner_->output(value, slot); }

    /// The last pass's time for each step of the plan's summary.
    std::span<const double> step_ms() const;

    Runner& runner() { return *runner_; }

private:
    std::shared_ptr<const Plan> plan_;
    std::unique_ptr<ThreadPool> thread_pool_;
    std::unique_ptr<Runner> runner_;
    mutable std::vector<double> step_ms_;
};

}  // namespace dusknet
