#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/model.h"
#include "runtime/plan.h"

namespace dusknet {

/// The model at the input that an image gets: `full`, or with a `size_multiple` the smallest one that holds the image
/// and that the network can take.
Graph lower_for_image(const Model& model, Size image, Size full, const Preprocessing& preprocessing);

/// The plans of one model, of which each image has its own by its size alone. Threads may share it.
///
/// With a `size_multiple` it keeps the model, and compiles each plan when it is first needed. The plans share the
/// weights that they pack alike. Otherwise there is one plan, and nothing is kept of the model.
class PlanCache {
public:
    /// More than the 39 inputs that multiples of 32 give at 640. Beyond it, the least recently used is dropped.
    static constexpr size_t most_plans = 48;

    explicit PlanCache(std::shared_ptr<const Plan> only);
    PlanCache(const Model& model, Size full, const Preprocessing& preprocessing, PlanOptions options);

    std::shared_ptr<const Plan> plan_for(Size image);
    std::shared_ptr<const Plan> full_plan() { return plan_for(full_input_.size()); }

    Shape full_input() const { return full_input_; }
    const PlanOptions& options() const { return options_; }

    // As in a ProgramSummary.
    int batch() const { return full_ ? full_->summary().batch : 1; }
    bool on_device() const { return full_ && full_->summary().on_device; }

private:
    struct Entry {
        Size wanted;
        std::shared_ptr<const Plan> plan;  // whose input is larger if the network cannot take `wanted`
    };

    std::shared_ptr<const Plan> find(Size wanted);
    std::shared_ptr<const Plan> compile(Graph graph);

    std::optional<Model> model_;
    Shape full_input_;
    Preprocessing preprocessing_;
    PlanOptions options_;
    std::shared_ptr<const Plan> full_;  // if it is the only one, or if only a plan can tell the batch

    std::mutex compiling_;  // one at a time, since each holds a copy of the weights for a moment
    std::mutex mutex_;
    std::vector<Entry> entries_;  // the most recently used last
};

}  // namespace dusknet
