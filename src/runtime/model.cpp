#include "runtime/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/collect_error.h"
#include "formats/names.h"
#include "formats/text.h"
#include "formats/weights.h"
#include "image/codecs/decode.h"
#include "int8/network.h"
#include "layers/lowering.h"
#include "runtime/class_order.h"
#include "runtime/stored_parameters.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// `<cfg name><extension>` in `folder`.
fs::path named_after(const fs::path& cfg, const fs::path& folder, const char* extension) {
    return folder / cfg.filename().replace_extension(extension);
}

const fs::path& unless_swapped(const fs::path& cfg, const fs::path& weights) {
    if (cfg.extension() == ".weights" && weights.extension() == ".cfg") {
        throw Error({cfg.string()}, "the cfg and the weights are swapped", "give the cfg first");
    }
    return cfg;
}

/// Lowers the layers, and names the sizes that work in the remedy of a misfit.
Lowering lower_with_advice(const Cfg& cfg, std::optional<Size> size) {
    Lowering lowering = lower_layers(cfg, size);
    if (!lowering.misfit) return lowering;
    const Size tried = lowering.graph.shape(Graph::input).size();
    const std::vector<Size> sizes = nearest_fitting_sizes(cfg, tried);
    if (sizes.empty()) return lowering;
    lowering.errors[*lowering.misfit].remedy =
        fmt::format("the network cannot run at {}, so use the nearest size that works: {}{}", to_string(tried),
                    to_string(sizes.front()), sizes.size() > 1 ? " or " + to_string(sizes.back()) : "");
    return lowering;
}

/// A cfg whose own size does not fit may still run at another, which has the same parameters.
Lowering lower_at_any_size(const Cfg& cfg, Lowering at_own_size) {
    if (!at_own_size.misfit) return at_own_size;
    const std::vector<Size> sizes = nearest_fitting_sizes(cfg, at_own_size.graph.shape(Graph::input).size());
    if (sizes.empty()) return at_own_size;
    Lowering other = lower_layers(cfg, sizes.front());
    return other.fixed_size_layer ? lower_with_advice(cfg, {}) : std::move(other);
}

/// A misspelt key is the likeliest cause of many errors, and whoever gets an error gets no warnings.
Error with_hint(Diagnostic error, const std::vector<Diagnostic>& warnings) {
    const auto hint = std::ranges::find_if(warnings, &Diagnostic::is_misspelling);
    if (hint != warnings.end()) error.remedy += (error.remedy.empty() ? "note " : "; note ") + hint->text();
    return Error(std::move(error));
}

std::shared_ptr<const importer::Imported> import_if_onnx(const fs::path& file,
                                                         const importer::ImportSettings& settings) {
    if (!importer::is_model_file(file)) return nullptr;
    return std::make_shared<importer::Imported>(importer::import_onnx(importer::read_onnx_file(file), file, settings));
}

std::shared_ptr<const importer::Imported> without_parameters(importer::Imported imported) {
    imported.parameters = imported.parameters_in_file = nullptr;
    return std::make_shared<importer::Imported>(std::move(imported));
}

/// The user cannot see its lines, so messages name the file alone.
Cfg cfg_of(const importer::Imported& imported, const fs::path& file) {
    const std::vector<std::string_view> lines = split(imported.cfg, '\n');
    Cfg cfg = parse_cfg({lines.begin(), lines.end()}, file.string());
    cfg.net.where.line = 0;
    for (Section& section : cfg.layers) {
        section.where.line = 0;
        for (Setting& setting : section.settings) setting.line = 0;
    }
    return cfg;
}

}  // namespace

Model::Model(const fs::path& cfg, const importer::ImportSettings& settings)
    : Model(cfg, std::nullopt, import_if_onnx(cfg, settings)) {}

Model::Model(const importer::OnnxFile& file, const fs::path& path, const importer::ImportSettings& settings)
    : Model(path, std::nullopt, std::make_shared<importer::Imported>(importer::import_onnx(file, path, settings))) {}

Model::Model(const fs::path& cfg, const fs::path& weights)
    : Model(unless_swapped(cfg, weights), std::optional(weights), import_if_onnx(cfg, {})) {}

Model::Model(const fs::path& cfg, const std::optional<fs::path>& weights,
             std::shared_ptr<const importer::Imported> imported)
    : imported_(std::move(imported)), cfg_(imported_ ? cfg_of(*imported_, cfg) : read_cfg(cfg)) {
    Lowering lowering = lower_layers(cfg_);
    input_ = lowering.graph.shape(Graph::input);
    lowering = lower_at_any_size(cfg_, std::move(lowering));
    warnings_ = std::move(lowering.warnings);
    if (!lowering.errors.empty()) throw with_hint(lowering.errors.front(), warnings_);

    const Graph& graph = lowering.graph;
    preprocessing_ = graph.preprocessing;
    selection_ = graph.selection;
    tile_size_ = lowering.tile_size;
    fixed_size_layer_ = lowering.fixed_size_layer;
    is_detector_ = !graph.heads.empty();
    classes_ =
        is_detector_ ? graph.heads.front().classes : static_cast<int>(graph.shape(graph.outputs.front()).count());
    specs_ = graph.parameters;
    parameter_count_ = graph.parameter_count();
    if (weights) load_weights(*weights, graph);
    if (!weights && !imported_) parameters_ = std::make_shared<RandomParameters>(specs_);
    if (imported_) adopt_imported(!weights);
}

void Model::adopt_imported(bool with_parameters) {
    warnings_.insert(warnings_.end(), imported_->warnings.begin(), imported_->warnings.end());
    const bool names_fit = imported_->class_names.empty() || std::ssize(imported_->class_names) == classes_;
    if (!names_fit ||
        (!imported_->int8 && !std::ranges::equal(specs_, imported_->array_sizes, {}, &ParameterSpec::count)))
        throw Error({cfg_path().string()}, "has weights or class names that do not fit its layers",
                    "export the model again");
    if (with_parameters && imported_->int8) {
        weights_path_ = cfg_path();
        load_int8(*imported_->int8);
    } else if (with_parameters) {
        parameters_ = imported_->parameters;
    }
    if (trained_names_.empty() && imported_->assumed_names.empty()) trained_names_ = imported_->class_names;
}

void Model::load_weights(const fs::path& weights, const Graph& graph) {
    weights_path_ = find_weights(cfg_path(), weights);
    try {
        if (is_int8_file(weights_path_)) {
            load_int8(read_int8_file(weights_path_));
        } else {
            parameters_ = std::make_shared<StoredParameters>(weights_path_, graph, cfg_path());
        }
    } catch (const Error& error) {
        throw with_hint(error.diagnostic(), warnings_);
    }
    const bool has_names = int8_ && std::ssize(int8_->file().class_names) == classes_;
    trained_names_ = has_names ? int8_->file().class_names : names_of_weights(weights_path_, classes_);
}

void Model::load_int8(Int8File file) {
    int8_ = std::make_shared<const Int8Network>(std::move(file), Location{weights_path_.string()});
    parameters_ = int8_;
    std::optional<Graph> graph;
    try {
        graph = lower_in_floats(int8_->file().size);
    } catch (const Error&) {
        graph = lower_at_any_size(cfg_, lower_layers(cfg_)).graph;  // the check then says how it differs
    }
    int8_->check_fit(*graph, cfg_path().string());
}

void Model::require_known_head() const {
    if (!is_raw()) return;
    throw Error(
        {cfg_path().string()}, "has a head that is not known, so its outputs cannot be turned into objects",
        "`detector dump -raw` writes them, and the class RawNetwork gives them to your own decoding in C++ or Python");
}

void Model::require_image_input() const {
    if (!imported_ || channels() == 1 || channels() == 3) return require_image_channels(channels());
    throw Error({cfg_path().string()}, fmt::format("takes {} channels, but an image has 1 or 3", channels()),
                "give your own array to `detector dump -raw` as a .npy file, or to the class RawNetwork");
}

std::vector<std::string> Model::notes() const {
    std::vector<std::string> notes = assumptions_on_input();
    if (imported_ && !imported_->licence.empty())
        notes.insert(notes.begin(), licence_note(cfg_path(), imported_->licence));
    return notes;
}

std::vector<std::string> Model::assumptions_on_input() const {
    std::vector<std::string> sentences = imported_ ? imported_->assumptions : std::vector<std::string>();
    for (std::string& sentence : sentences) sentence.insert(0, cfg_path().filename().string() + " ");
    return sentences;
}

std::vector<std::string> Model::assumptions(const std::optional<fs::path>& names_file) const {
    std::vector<std::string> sentences = assumptions_on_input();
    if (const std::optional<std::string> note = note_on_names(names_file)) sentences.push_back(*note);
    return sentences;
}

std::optional<std::string> Model::note_on_names(const std::optional<fs::path>& names_file) const {
    if (!imported_ || imported_->assumed_names.empty() || names_file || names_file_nearby() || !trained_names_.empty())
        return std::nullopt;
    return fmt::format("{} {}", cfg_path().filename().string(), imported_->assumed_names);
}

InputSize Model::input_size(std::optional<Size> wanted) const {
    return wanted && *wanted != size() ? round_to_strides(cfg_, *wanted) : InputSize{size()};
}

Graph Model::graph_of_parameters() const {
    return int8_ ? lower(int8_->file().size) : lower_at_any_size(cfg_, lower_layers(cfg_)).graph;
}

Graph Model::lower(Size size, Rounding rounding) const {
    return int8_ ? int8_->quantized(lower_in_floats(size), rounding) : lower_in_floats(size);
}

Graph Model::lower_in_floats(Size size) const {
    const auto made_for_one_size = [&](int layer) {
        const Section& section = cfg_.layers[layer];
        return Error(section.where,
                     fmt::format("[{}] is made for a network size of {}, so it cannot run at {}", section.name,
                                 to_string(this->size()), to_string(size)),
                     "use the cfg's size");
    };
    if (fixed_size_layer_ && size != this->size()) throw made_for_one_size(*fixed_size_layer_);
    Lowering lowering = lower_with_advice(cfg_, size);
    if (!lowering.errors.empty()) throw Error(lowering.errors.front());
    if (const auto [ours, theirs] = std::ranges::mismatch(specs_, lowering.graph.parameters); ours != specs_.end()) {
        throw made_for_one_size(ours->layer);  // a [connected] whose input just happens to be one pixel
    }
    return std::move(lowering.graph);
}

std::optional<fs::path> Model::names_file_nearby() const {
    for (const fs::path& neighbour : {cfg_path(), weights_path_}) {
        fs::path file = named_after(cfg_path(), neighbour.parent_path(), ".names");
        std::error_code ignored;
        if (!neighbour.empty() && fs::exists(file, ignored)) return file;
    }
    return {};
}

std::vector<std::string> Model::class_names(const std::optional<fs::path>& names_file) const {
    if (const std::optional<fs::path> file = names_file ? names_file : names_file_nearby())
        return read_names(*file, classes_);
    if (imported_ && !trained_names_.empty()) return trained_names_;
    if (imported_ && !imported_->class_names.empty()) return imported_->class_names;
    std::vector<std::string> numbers(classes_);
    for (int id = 0; id < classes_; ++id) numbers[id] = std::to_string(id);
    return numbers;
}

std::vector<std::string> Model::adopt_names(const std::optional<fs::path>& names_file) {
    const std::optional<fs::path> file = names_file ? names_file : names_file_nearby();
    std::vector<std::string> names = class_names(file);
    if (!file || trained_names_.empty()) return names;
    const ClassMatch match = match_classes(trained_names_, names);
    if (!match.misplaced) return names;
    if (!match.is_complete) {
        const int id = *match.misplaced;
        throw Error({file->string()},
                    fmt::format("has {} as class {}, but {} has it as class {}", in_quotes(names[id]), id,
                                weights_path_.string(), match.order[id]),
                    "list the names in the model's order, or spell all of them as the model does");
    }
    parameters_ = std::make_shared<ReorderedClasses>(parameters_, graph_of_parameters(), match.order,
                                                     Location{cfg_path().string()});
    trained_names_ = names;
    return names;
}

void Model::close_files() {
    if (!weights_path_.empty() && !int8_) parameters_ = std::make_shared<LoadedParameters>(specs_, *parameters_);
    if (imported_) imported_ = without_parameters(*imported_);
}

void Model::leave_weights_in_file() {
    if (!imported_ || !imported_->parameters_in_file) return;
    if (parameters_ == imported_->parameters) parameters_ = imported_->parameters_in_file;
    imported_ = without_parameters(*imported_);
}

Model Model::with_int8(std::shared_ptr<const Int8Network> int8) const {
    Model model = *this;
    model.parameters_ = int8;
    model.int8_ = std::move(int8);
    return model;
}

void Model::save_weights(OutputFile& file) const {
    if (int8_) throw not_for_int8({weights_path_.string()});
    write_parameters(file, specs_, *parameters_, layer_count());
}

std::vector<Diagnostic> Model::copy_first_layers(const fs::path& weights, int layers, OutputFile& file) const {
    if (layers < 1 || layers > layer_count()) {
        throw Error({cfg_path().string()}, fmt::format("cannot save {} of its {} layers", layers, layer_count()),
                    fmt::format("use a number from 1 to {}", layer_count()));
    }
    const StoredParameters stored(weights, lower_at_any_size(cfg_, lower_layers(cfg_)).graph, cfg_path(), layers);
    write_parameters(file, specs_, stored, layers);
    if (stored.fits_whole_network()) return {};
    return {{{weights.string()},
             "does not have the length of the whole of " + cfg_path().string(),
             "make sure that its network starts with the same " + counted(layers, "layer")}};
}

std::string licence_note(const fs::path& file, std::string_view licence) {
    return fmt::format("{} has the licence: {}", file.filename().string(), licence);
}

Model model_of(const ModelFiles& files) {
    return files.weights.empty() ? Model(files.cfg) : Model(files.cfg, files.weights);
}

ModelFiles trained_files(const ModelSource& source) {
    ModelFiles files = find_model_files(source);
    if (!files.weights.empty() || importer::is_model_file(files.cfg)) return files;
    if (files.project) {
        files.weights = files.weights_to_train();
        std::vector<Diagnostic> misfits;
        if (!files.weights.empty()) collect_error(misfits, [&] { model_of(files); });
        if (!files.weights.empty() && misfits.empty()) return files;
        if (files.project->data().empty())
            throw Error({source.model.string()}, "has no model.weights", "give the weights after it");
        throw Error({source.model.string()}, "has not been trained", "run: detector train " + source.model.string());
    }
    if (std::error_code ignored; fs::is_directory(source.model, ignored)) {
        throw Error({source.model.string()}, "is a folder that has no model.cfg",
                    "give an ONNX file, a model's name, a folder from `new` or `import`, or a cfg and its weights");
    }
    require_model(source.model);
    throw Error({source.model.string()}, "has no weights", "give them after the cfg");
}

Model open_model(const ModelSource& source) { return model_of(trained_files(source)); }

Findings check_cfg(const Cfg& cfg, std::optional<Size> size) {
    Lowering lowering = lower_with_advice(cfg, size);
    return {std::move(lowering.errors), std::move(lowering.warnings)};
}

}  // namespace dusknet
