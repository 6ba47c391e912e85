#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "backends/kernel_schedule.h"
#include "detect/boxes.h"

// A cell whose score misses the threshold needs no box, mask, keypoints or angle. So the nodes that only those depend
// on run last, and only for the pixels that the passing cells can see.

namespace dusknet {

/// The convolutions of an op whose pixels can be made one by one. None for any other op.
std::span<const FusedConvolution> links_of(const Op& op);

/// The end of a graph, on which no score's bound depends.
struct DeferredBranches {
    std::vector<Head> heads;
    std::vector<std::vector<ValueId>> parts;  // for each head, the parts of its input that may wait
    std::vector<Node> nodes;
    std::set<ParameterId> patched;  // the first weights of each node that may be asked for only some pixels

    bool runs_on_patches(const Op& op) const;
};

/// Moves those nodes to the end of a lowered graph, and makes outputs of what they read, so that they can run twice.
DeferredBranches defer_branches(Graph& graph);

/// Runs the deferred nodes in one arena, once all the others have run.
class SparseHeads {
public:
    /// Runs a step for these pixels of each of its links, or whole if it is given no list.
    using RunStep = std::function<void(size_t step, std::span<const std::vector<int>> pixels)>;

    SparseHeads(const DeferredBranches& deferred, const KernelSchedule& schedule, float* arena);
    SparseHeads(const SparseHeads&) = delete;
    SparseHeads& operator=(const SparseHeads&) = delete;

    /// The first of the schedule's steps that is deferred.
    size_t first_step() const { return first_step_; }

    void run(const Demand& demand, const RunStep& run_step);

    /// With the cells that the last run completed.
    std::span<const HeadOutput> outputs() const { return outputs_; }

private:
    /// The pixels of a value that will be read.
    struct Need {
        bool is_whole = false;
        std::vector<int> pixels;  // ascending
    };

    /// What a deferred node has to do.
    struct Task {
        const Node* node = nullptr;
        const KernelSchedule::Entry* entry = nullptr;  // null for a view
        bool runs = false;
        std::vector<std::vector<int>> pixels;  // for each link; none if it runs whole
    };

    void complete_cells(float least_bound, bool with_masks, const RunStep& run_step);
    void plan(Task& task);
    bool plan_patches(Task& task);
    void add_need(ValueId value, const std::vector<int>& pixels);

    const DeferredBranches& deferred_;
    const KernelSchedule& schedule_;
    size_t first_step_;
    std::vector<Task> tasks_;
    std::vector<Need> needs_;                 // by value
    std::vector<std::vector<float>> bounds_;  // [head][cell]
    std::vector<std::vector<int>> cells_;     // for each head
    std::vector<HeadOutput> outputs_;
};

}  // namespace dusknet
