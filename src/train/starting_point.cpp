#include "train/starting_point.h"

#include <fmt/core.h>

#include <utility>

#include "core/collect_error.h"
#include "formats/data.h"
#include "formats/image_list.h"
#include "formats/names.h"
#include "formats/text.h"
#include "runtime/detector.h"
#include "runtime/stored_parameters.h"
#include "runtime/weights_fit.h"
#include "train/class_change.h"
#include "train/initialise.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// The part of a file that a network can use, going by its length.
struct UsablePart {
    Graph graph;  // with the arrays that the file has
    std::optional<int> layers;
    std::optional<int> other_classes;
};

UsablePart usable_part_of(const WeightsFile& file, const Graph& graph) {
    UsablePart usable{graph, first_missing_layer(graph, file)};
    const std::optional<int> classes = classes_that_fit(graph, file);
    if (!usable.layers && classes && *classes != graph.heads.front().classes) {
        usable.graph.parameters = parameters_for_classes(graph, *classes);
        usable.other_classes = classes;
    }
    return usable;
}

/// The names of the classes that are to be trained, if the data file has them.
std::vector<std::string> names_to_train(const TrainOptions& options, const Model& model) {
    const DataFile data(options.data);
    const std::optional<fs::path> file = data.file_if_any(data.has("names") ? "names" : "labels");
    std::vector<std::string> names;
    std::vector<Diagnostic> faults;  // which reading the data reports in its turn
    if (file) collect_error(faults, [&] { names = model.class_names(file); });
    return names;
}

/// The options that are given overrule the terms that were saved.
RunTerms amended(RunTerms terms, const TrainOptions& options) {
    terms.seed = options.seed.value_or(terms.seed);
    if (options.options.width != 0) terms.size = {options.options.width, options.options.height};
    terms.map_epochs = options.map_epochs.value_or(terms.map_epochs);
    if (options.measures_map || options.map_epochs) terms.measures_map = 1;
    if (options.steps) {
        if (*options.steps != terms.steps) terms.minutes = 0;
        terms.steps = *options.steps;
    } else if (options.minutes && *options.minutes != terms.minutes) {
        terms.minutes = *options.minutes;
        terms.steps = 0;
    }
    return terms;
}

/// From the state file beside `weights`, if it was saved with the parameters that are now in the store.
std::optional<StartingPoint> saved_point(const fs::path& weights, const ParameterStore& store, int64_t seen,
                                         TrainingListener& listener) {
    std::optional<Diagnostic> fault;
    for (const fs::path& file : {pending_state_path(weights), state_path(weights)}) {
        std::error_code ignored;
        if (!fs::exists(file, ignored)) continue;
        try {
            SavedState saved = read_state(file);
            if (saved.weights_checksum == weights_checksum(store, seen)) {
                return StartingPoint{.run = std::move(saved.run),
                                     .optimizer = std::move(saved.optimizer),
                                     .source = {.weights = weights, .state = file}};
            }
            fault = Diagnostic{Location{file.string()}, "was saved with other weights"};
        } catch (const Error& error) {
            fault = error.diagnostic();
        }
    }
    if (fault) listener.warn({fault->where, fault->problem + ", so it is not used", "the run cannot resume exactly"});
    return {};
}

/// Darknet resumes from the `seen` of any file. But that of a published model counts the images of another run, so
/// without a state file only what is named like a checkpoint of this cfg resumes.
bool is_named_as_checkpoint(const fs::path& weights, const fs::path& cfg) {
    const std::string base = checkpoint_base(cfg);
    const std::string name = weights.filename().string();
    return name == base + ".backup" || (name.starts_with(base + "_") && name != base + "_final.weights");
}

/// Where the run that saved `weights` goes on. Nothing if a new run should fine-tune them instead.
std::optional<StartingPoint> resumed_point(const fs::path& weights, int64_t seen, const TrainOptions& options,
                                           const TrainingSettings& settings, const ParameterStore& store,
                                           TrainingListener& listener) {
    std::optional<StartingPoint> start = saved_point(weights, store, seen, listener);
    const bool has_state = start.has_value();
    if (!has_state) {
        if (options.steps || options.minutes || !is_named_as_checkpoint(weights, options.model.model)) return {};
        const int64_t step = std::min<int64_t>(seen / settings.batch, settings.schedule.max_batches);
        start = StartingPoint{.run = {.latest = {.seen = seen, .step = static_cast<int>(step)}}, .source = {weights}};
    }
    RunState& run = start->run;
    const int steps = options.steps.value_or(run.terms.steps > 0 ? run.terms.steps : settings.schedule.max_batches);
    if (run.latest.step <= 0 || run.latest.step >= steps) return {};
    run.terms = amended(run.terms, options);
    listener.note(fmt::format("resuming {} after step {}{}", weights.string(), run.latest.step,
                              has_state ? "" : ", without the optimiser's state"));
    return start;
}

}  // namespace

Pretrained load_pretrained(const fs::path& weights, const Graph& graph, const fs::path& cfg, ParameterStore& store,
                           std::span<const std::string> names) {
    const WeightsFile file(weights);
    const UsablePart usable = usable_part_of(file, graph);
    const StoredParameters stored(weights, usable.graph, cfg, usable.layers);
    std::string omission;
    if (usable.layers) {
        omission = fmt::format("{} holds layers 0 to {}, so the rest start from scratch", file.where().file,
                               *usable.layers - 1);
    }
    try {
        for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) {
            if (usable.layers && graph.parameters[id].layer >= *usable.layers) break;
            if (usable.graph.parameters[id] == graph.parameters[id]) stored.read(id, 0, store.array(id));
        }
        if (const std::optional<int> classes = usable.other_classes) {
            const ClassChange change{*classes, names_of_weights(weights, *classes), names};
            omission = fmt::format("{} {}", file.where().file, carry_over_classes(stored, graph, change, store));
        }
    } catch (const Error& error) {
        if (!usable.layers && !usable.other_classes) throw;
        // A length can fit by chance, but another network's weights then put negative numbers among the variances.
        throw Error(file.where(),
                    fmt::format("is damaged, or not for {}: {}", cfg.string(), error.diagnostic().problem),
                    "use the cfg that it was trained with");
    }
    return {file.seen(), omission};
}

TrainOptions with_files_found(TrainOptions options, Listener& listener) {
    const ModelFiles files = find_model_files(options.model);
    require_cfg(files.cfg, "training", "`detector new FOLDER -from FILE.onnx` makes a project that fine-tunes it");
    options.data = find_data_file(options.data, options.model.model);
    if (options.data.empty()) throw Error("no data file was given", "name the .data file that lists the images");

    const bool chooses_weights = files.project && options.model.weights.empty();
    options.model = {files.cfg, files.weights_to_train()};
    if (!chooses_weights || files.weights.empty() || options.clear) return options;
    const bool is_own_run = options.backup.empty() && is_same_place(options.data, files.project->data());
    if (const fs::path last = is_own_run ? files.project->unfinished_run() : fs::path(); !last.empty()) {
        options.model.weights = last;
    } else {
        options.clear = true;  // or a `_best` would be taken for a checkpoint to resume
        listener.note(fmt::format("fine-tuning {} in a new run from step 1", files.weights.string()));
    }
    return options;
}

StartingPoint find_starting_point(const TrainOptions& options, const Model& model, const TrainingSettings& settings,
                                  ParameterStore& store, TrainingListener& listener) {
    StartingPoint start{.run = {amended({}, options)}};
    const Graph graph = model.lower(input_size(model, options.options).size);
    initialise(graph, store, {0, model.layer_count()}, start.run.terms.seed);
    if (options.model.weights.empty()) return start;

    const fs::path weights = start.source.weights = options.model.weights;
    const Pretrained loaded =
        load_pretrained(weights, graph, options.model.model, store, names_to_train(options, model));
    if (!loaded.omission.empty()) {
        listener.note(loaded.omission);
    } else if (!options.clear) {
        if (auto resumed = resumed_point(weights, loaded.seen, options, settings, store, listener))
            return *std::move(resumed);
        listener.note(fmt::format("fine-tuning {}, which has seen {}, in a new run from step 1", weights.string(),
                                  counted(loaded.seen, "image")));
    }
    return start;
}

}  // namespace dusknet
