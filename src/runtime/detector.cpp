#include "runtime/detector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/fork.h"
#include "image/codecs/decode.h"
#include "runtime/model.h"

namespace dusknet {

PlanOptions plan_options(const Options& options) {
    if (options.threads < 0 || options.threads > ThreadPool::max_threads) {
        throw Error(fmt::format("threads cannot be {}", options.threads),
                    fmt::format("give from 1 to {}, or 0 for every core", ThreadPool::max_threads));
    }
    PlanOptions plan{.backend = options.backend, .gpu = {options.gpu, options.fp16}, .batch = options.batch};
    if (options.threads > 0) plan.threads = options.threads;
    if (options.fp16 && !plan.on_gpu()) throw Error("fp16 is not available on a CPU", "use the cuda backend");
    return plan;
}

Size wanted_size(const Model& model, const Options& options) {
    return {options.width != 0 ? options.width : model.size().width,
            options.height != 0 ? options.height : model.size().height};
}

InputSize input_size(const Model& model, const Options& options) {
    return model.input_size(wanted_size(model, options));
}

Preprocessing preprocessing_for(const Model& model, const Options& options) {
    Preprocessing preprocessing = model.preprocessing();
    if (options.letterbox) preprocessing.fit = Fit::letterbox;
    return preprocessing;
}

Detector make_detector(const Model& model, const Options& options, std::vector<std::string> names) {
    model.require_known_head();
    std::vector<std::string> warnings(model.warnings().size());
    std::ranges::transform(model.warnings(), warnings.begin(), &Diagnostic::text);
    const PlanOptions checked = plan_options(options);
    const auto [size, note] = input_size(model, options);
    if (note) warnings.push_back(note->text());
    Graph graph = model.lower(size);
    graph.preprocessing = preprocessing_for(model, options);
    auto plan = [&] {
        const ForkDelay delay;  // a backend may be loading its library
        return std::make_shared<const Plan>(std::move(graph), model.parameters(), checked);
    }();
    return Detector(std::make_shared<Engine>(std::move(plan), std::move(names), std::move(warnings)));
}

Detector make_detector(std::shared_ptr<const Plan> plan) { return Detector(std::make_shared<Engine>(std::move(plan))); }

Engine::Engine(std::shared_ptr<const Plan> compiled, std::vector<std::string> names,
               std::vector<std::string> model_warnings)
    : plan(std::move(compiled)), class_names(std::move(names)), warnings(std::move(model_warnings)) {
    // What would fail in every call fails now.
    require_image_channels(plan->input().channels);
    idle_.push_back(std::make_unique<Session>(plan));
}

std::unique_ptr<Session> Engine::borrow(int max_threads) {
    std::unique_ptr<Session> session;
    {
        const ForkDelay delay;
        const std::scoped_lock lock(mutex_);
        if (!idle_.empty()) {
            session = std::move(idle_.back());
            idle_.pop_back();
        }
    }
    if (!session) return std::make_unique<Session>(plan, max_threads);
    session->limit_threads(max_threads);
    return session;
}

void Engine::give_back(std::unique_ptr<Session> session) {
    const ForkDelay delay;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(session));
}

}  // namespace dusknet
