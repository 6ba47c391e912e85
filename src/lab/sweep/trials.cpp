#include "lab/sweep/trials.h"

#include <fmt/core.h>

#include <new>

#include "api/dusknet/train.h"
#include "lab/accuracy.h"
#include "lab/latency.h"
#include "lab/nwot.h"
#include "lab/sweep/files.h"
#include "train/checkpoints.h"
#include "train/initialise.h"
#include "train/memory.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

template <class Value, class Action>
void saving_failure(const ResultFile<Value>& file, const Action& action) {
    try {
        action();
    } catch (const Error& error) {
        file.write({}, error.diagnostic().problem);  // without the path, which is this device's
        throw;
    } catch (const std::bad_alloc&) {
        file.write({}, "out of memory");
        throw Error("out of memory");
    }
}

/// Otherwise the system would kill the whole sweep for want of memory, and again each time that it is resumed.
void refuse_if_too_large(const Graph& graph) {
    constexpr double copies = 5;  // Winograd's packed weights take up to four times the room
    double floats = copies * static_cast<double>(graph.parameter_count());
    for (const Node& node : graph.nodes) {
        if (std::holds_alternative<Convolution>(node.op))
            floats += static_cast<double>(graph.shape(node.output).count());
    }
    if (const double bytes = floats * sizeof(float); bytes > static_cast<double>(available_memory())) {
        throw Error(fmt::format("needs about {:.1f} GB of memory, which is more than is free", bytes / 1e9));
    }
}

bool needs_timing(const ResultStore& store, const Candidate& candidate) {
    const std::optional<Latency> latency = store.latency(candidate).read().value;
    return !latency || latency->is_busy || needs_closer_look(*latency, store.settings.timing);
}

UntrainedScore score_of(const Graph& graph, const Parameters& parameters, int images, int threads) {
    // Always on the cpu, whichever backend is timed, so that the score is the same everywhere.
    const PlanOptions engine{.backend = "cpu", .threads = threads};
    return {.macs = graph.flops() / 2,
            .parameters = graph.parameter_count(),
            .nwot = nwot_score(graph, parameters, images, engine)};
}

/// A backend that cannot train leaves that to the cpu.
PlanOptions training_engine(const PlanOptions& timed) {
    return find_backend(timed.backend).compile_training != nullptr ? timed : PlanOptions{.threads = timed.threads};
}

}  // namespace

std::unique_ptr<ParameterStore> untrained_parameters(const Graph& graph) {
    auto store = std::make_unique<ParameterStore>(graph.parameters);
    initialise(graph, *store, {0, static_cast<int>(graph.layers.size())}, 0);
    return store;
}

bool needs_measuring(const ResultStore& store, const Candidate& candidate) {
    return candidate.failure.empty() && (!store.score(candidate).read().value || needs_timing(store, candidate));
}

void measure_candidate(const ResultStore& store, const Candidate& candidate, const PlanOptions& engine,
                       Listener& listener) {
    const ResultFile<Latency> latency = store.latency(candidate);
    const ResultFile<UntrainedScore> score = store.score(candidate);
    saving_failure(latency, [&] {
        const Model model(store.folder.cfg_of(candidate));
        const Graph graph = model.lower(model.size());
        refuse_if_too_large(graph);
        const std::unique_ptr<ParameterStore> parameters = untrained_parameters(graph);
        if (!score.read().value) score.write(score_of(graph, *parameters, store.settings.nwot_images, engine.threads));
        if (!needs_timing(store, candidate)) return;
        const auto plan = std::make_shared<const Plan>(graph, *parameters, engine);
        if (const auto timed = measure_latency(plan, store.settings.timing, listener)) latency.write(*timed);
    });
}

void train_candidate(const ResultStore& store, const Candidate& candidate, const TrainingTask& task,
                     const PlanOptions& engine, TrainingListener& listener) {
    const SweepFolder& folder = store.folder;
    const ResultFile<Accuracy> file = store.accuracy(candidate);
    const fs::path last = folder.last_checkpoint_of(candidate);
    store.protect_training(candidate);  // again, since another process may have trained it meanwhile
    std::error_code ignored;
    if (file.read().fingerprint.empty())
        fs::remove_all(folder.checkpoints_of(candidate), ignored);  // those of an abandoned training
    file.write({});                                                 // marks it as under way

    saving_failure(file, [&] {
        update_file(folder.names_of(candidate), task.collection.names);
        const TrainingBudget& budget = task.summary.budget;
        const bool resumes = is_there(last);
        // A kill may have kept the state from taking its name.
        const auto state = [&] {
            return is_there(pending_state_path(last)) ? pending_state_path(last) : state_path(last);
        };
        const bool is_trained = is_there(state()) && is_there(folder.weights_of(candidate));
        const PlanOptions trainer = training_engine(engine);
        const TrainOptions options{.model = {folder.cfg_of(candidate), resumes ? last : candidate.weights.value_or("")},
                                   .data = task.data,
                                   .options = {.threads = trainer.threads, .backend = trainer.backend},
                                   .backup = folder.checkpoints_of(candidate),
                                   .seed = budget.seed,
                                   .steps = budget.steps,
                                   .minutes = budget.steps ? std::nullopt : std::optional(budget.minutes),
                                   .clear = !resumes};
        if (!is_trained && !train(options, listener).is_finished) return;

        Accuracy accuracy =
            measure_accuracy(Model(options.model.model, folder.weights_of(candidate)), task.truth, trainer);
        accuracy.steps = read_state(state()).run.terms.steps;
        file.write(accuracy);
        for (const fs::path& spent : {last, state_path(last), pending_state_path(last)}) fs::remove(spent, ignored);
    });
}

}  // namespace dusknet
