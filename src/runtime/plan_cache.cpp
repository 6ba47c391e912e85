#include "runtime/plan_cache.h"

#include <algorithm>
#include <utility>

#include "core/fork.h"
#include "image/placement.h"

namespace dusknet {
namespace {

std::optional<Graph> lower_if_it_fits(const Model& model, Size size) try {
    Graph graph = model.lower(size);
    return strides_divide_input(graph) ? std::optional(std::move(graph)) : std::nullopt;
} catch (const Error&) {
    return std::nullopt;  // what another size does not cure is thrown again at the full one
}

Graph lower_from(const Model& model, Size size, Size full, const Preprocessing& preprocessing) {
    std::optional<Graph> graph;
    while (size != full && !(graph = lower_if_it_fits(model, size))) {
        size = {std::min(size.width + preprocessing.size_multiple, full.width),
                std::min(size.height + preprocessing.size_multiple, full.height)};
    }
    if (!graph) graph = model.lower(full);
    graph->preprocessing = preprocessing;
    graph->preprocessing.full_size = full;
    return std::move(*graph);
}

}  // namespace

Graph lower_for_image(const Model& model, Size image, Size full, const Preprocessing& preprocessing) {
    return lower_from(model, smallest_input(image, full, preprocessing), full, preprocessing);
}

PlanCache::PlanCache(std::shared_ptr<const Plan> only)
    : full_input_(only->input()), options_(only->options()), full_(std::move(only)) {}

PlanCache::PlanCache(const Model& model, Size full, const Preprocessing& preprocessing, PlanOptions options)
    : full_input_{model.channels(), full.height, full.width},
      preprocessing_(preprocessing),
      options_(std::move(options)) {
    find_backend(options_.backend);
    if (preprocessing.size_multiple > 0) model_ = model;
    if (model_ && !options_.on_gpu()) return;
    Graph graph = lower_from(model, full, full, preprocessing);
    const ForkDelay delay;  // a backend may be loading its library
    full_ = std::make_shared<const Plan>(std::move(graph), model.parameters(), options_);
    entries_.push_back({full, full_});
    if (on_device()) options_.batch = batch();  // a smaller input would otherwise get slots that are never filled
}

std::shared_ptr<const Plan> PlanCache::plan_for(Size image) {
    if (!model_) return full_;
    const Size full = full_input_.size();
    const Size wanted = smallest_input(image, full, preprocessing_);
    const ForkDelay delay;
    if (std::shared_ptr<const Plan> plan = find(wanted)) return plan;
    const std::scoped_lock turn(compiling_);
    if (std::shared_ptr<const Plan> plan = find(wanted)) return plan;

    std::shared_ptr<const Plan> plan = compile(lower_from(*model_, wanted, full, preprocessing_));
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == most_plans) entries_.erase(entries_.begin());
    entries_.push_back({wanted, plan});
    return plan;
}

std::shared_ptr<const Plan> PlanCache::find(Size wanted) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, wanted, &Entry::wanted);
    if (found == entries_.end()) return nullptr;
    std::rotate(found, found + 1, entries_.end());
    return entries_.back().plan;
}

std::shared_ptr<const Plan> PlanCache::compile(Graph graph) {
    std::vector<const Program*> siblings;  // only the thread that compiles drops a plan, so these stay
    {
        const std::scoped_lock lock(mutex_);
        for (const Entry& entry : entries_) {
            if (entry.plan->input() == graph.shape(Graph::input)) return entry.plan;
            siblings.push_back(&entry.plan->program());
        }
    }
    return std::make_shared<const Plan>(std::move(graph), model_->parameters(), options_, siblings);
}

}  // namespace dusknet
