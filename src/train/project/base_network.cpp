#include "train/project/base_network.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "core/embed.h"
#include "formats/model_cache.h"
#include "formats/names.h"
#include "formats/text.h"
#include "heads/heads.h"
#include "layers/input_size.h"
#include "layers/lowering.h"
#include "runtime/model_files.h"
#include "runtime/weights_fit.h"
#include "train/project/cfg_editor.h"
#include "train/project/restore_batch_norm.h"
#include "train/settings.h"

DUSKNET_EMBED(dusknet_base_cfg, DUSKNET_BASE_CFG);

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* built_in_name = "squeezed-edge-yolo";

struct DefaultBase {
    std::string_view name;
    std::string_view better;  // to pull next
};

/// Those that `pull` has with a permissive licence, the most accurate first.
constexpr auto default_bases = std::to_array<DefaultBase>({{"yolox-s", ""},
                                                           {"yolox-tiny", "yolox-s"},
                                                           {"yolox-nano", "yolox-tiny"},
                                                           {"yolo-fastest-1.1-xl", "yolox-nano"},
                                                           {"yolo-fastest-1.1", "yolox-nano"}});

std::optional<fs::path> if_present(const fs::path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) ? std::optional(file) : std::nullopt;
}

/// The cfg is in the program. The weights are among the shipped models, which may be gone.
BaseNetwork built_in() {
    const std::vector<std::string_view> pieces = split(trim(dusknet_base_cfg), '\n');
    const std::vector<std::string> lines(pieces.begin(), pieces.end());
    const std::optional<CachedModel> shipped = find_shipped_model(built_in_name);
    return {.lines = lines,
            .cfg = parse_cfg(lines, built_in_name),
            .weights = shipped ? std::optional(shipped->weights) : std::nullopt,
            .is_built_in = true};
}

/// Gives the cfg back its batch norms, and has it export as the source's users expect.
void prepare_imported(BaseNetwork& base, std::span<const int> folded_layers, const Head& head) {
    CfgEditor editor(base.lines);
    for (const int layer : folded_layers) editor.set(base.cfg.layers[layer], "batch_normalize", "1");
    const std::string_view section = traits_of(head).section;
    editor.set(base.cfg.net, "export_layout",
               section == "yolox" ? "yolox" : (section == "yolo" ? "yolov5" : "ultralytics"));
    editor.remove(base.cfg.net, "size_multiple");  // it is to detect at the size at which it trains
    base.lines = editor.lines();
    base.cfg = parse_cfg(base.lines, base.cfg.net.where.file);
    base.restores_batch_norm = !folded_layers.empty();
}

void refuse_untrainable(const Cfg& cfg) {
    std::vector<Diagnostic> problems;  // the project's own settings will mend most of them
    read_training_settings(cfg, problems);
    for (const Diagnostic& problem : problems) {
        if (problem.problem.ends_with("can run but not train")) throw Error(problem);
    }
}

/// An ONNX file, or the folder that `import` has made of one.
BaseNetwork from_import(const ModelFiles& files) {
    const Model model = model_of(files);
    model.require_known_head();
    if (model.int8() != nullptr)
        throw Error({files.cfg.string()}, "is an int8 model, which cannot train", "start from the model in floats");
    refuse_untrainable(model.cfg());
    BaseNetwork base{.lines = model.cfg().lines,
                     .weights = files.weights.empty() ? files.cfg : files.weights,
                     .names = model.class_names(),
                     .model = model,
                     .notes = model.notes()};
    while (base.lines.back().empty()) base.lines.pop_back();
    base.cfg = parse_cfg(base.lines, files.cfg.string());

    const Graph graph = model.lower(model.size());
    const std::vector<int> folded_layers = layers_with_folded_norm(graph);
    const bool is_own_export = model.imported() != nullptr && model.imported()->family == "Dusknet";
    if (model.is_detector() && !is_own_export && (!files.project || !folded_layers.empty()))
        prepare_imported(base, folded_layers, graph.heads.front());
    return base;
}

BaseNetwork from_files(const ModelFiles& files) {
    const bool is_import_folder = files.project && files.project->data().empty() && !files.weights.empty();
    if (importer::is_model_file(files.cfg) || is_import_folder) return from_import(files);
    BaseNetwork base{.lines = read_lines(files.cfg, "a cfg file")};
    base.cfg = parse_cfg(base.lines, files.cfg.string());
    const fs::path weights = files.weights_to_train();
    base.weights = weights.empty() ? if_present(fs::path(files.cfg).replace_extension(".weights")) : weights;
    base.is_project = files.project && !files.weights.empty();
    return base;
}

/// The weights need not be for as many classes as the graph, if they are those that a project started from.
std::vector<std::string> names_of_start(const fs::path& weights, const Graph& graph) {
    return names_of_weights(weights,
                            classes_that_fit(graph, WeightsFile(weights)).value_or(graph.heads.front().classes));
}

BaseNetwork best_at_hand() {
    for (const DefaultBase& candidate : default_bases) {
        const std::optional<CachedModel> model = find_cached_model(candidate.name);
        if (!model) continue;
        BaseNetwork base = from_files({model->cfg, model->weights});
        if (!candidate.better.empty()) {
            base.notes.push_back(
                fmt::format("after `detector pull {}`, new starts from a more accurate network, which is slower",
                            candidate.better));
        }
        return base;
    }
    BaseNetwork base = built_in();
    base.notes.emplace_back("after `detector pull yolox-nano`, new starts from a network that knows everyday objects");
    return base;
}

BaseNetwork look_up(const std::optional<std::string>& from) {
    if (!from) return best_at_hand();
    std::error_code ignored;
    const bool is_file = fs::exists(*from, ignored) && !fs::is_directory(*from, ignored);
    if (from == built_in_name && !is_file && !ProjectFolder::at(*from)) return built_in();
    if (is_file || is_whole_model(*from)) return from_files(find_model_files({*from}));
    throw Error({*from}, "is neither a cfg file nor a model that has been pulled",
                fmt::format("check the path, see `detector pull`, or use {}", built_in_name));
}

}  // namespace

BaseNetwork find_base_network(const std::optional<std::string>& from, std::optional<Size> size) {
    BaseNetwork base = look_up(from);
    const Location where{base.cfg.net.where.file};
    if (size) {
        const Size own = lower_layers(base.cfg).graph.shape(Graph::input).size();
        if (size->width == 0) size->width = own.width;
        if (size->height == 0) size->height = own.height;
        const InputSize rounded = round_to_strides(base.cfg, *size);
        base.size = size = rounded.size;
        if (rounded.note) base.notes.push_back(rounded.note->text());
    }
    const Lowering lowering = lower_layers(base.cfg, size);
    if (size && lowering.misfit) {
        std::string sizes;
        for (const Size near : nearest_fitting_sizes(base.cfg, *size)) {
            sizes += (sizes.empty() ? "use the size " : " or ") + to_string(near);
        }
        throw Error(where, "cannot run at " + to_string(*size), sizes);
    }
    if (!lowering.errors.empty()) throw Error(lowering.errors.front());
    if (lowering.graph.heads.empty()) {
        throw Error(where, "is not a detector", "start from a cfg with a head, such as [yolo] or [anchor_free]");
    }
    refuse_untrainable(base.cfg);
    base.is_imported = base.cfg.net.find("export_layout") != nullptr;
    if (base.weights && !base.model) base.names = names_of_start(*base.weights, lowering.graph);
    return base;
}

}  // namespace dusknet
