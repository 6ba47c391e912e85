#include "runtime/model_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/dusknet/pull.h"
#include "core/error.h"
#include "formats/files/input_file.h"
#include "formats/model_cache.h"
#include "import/import.h"
#include "import/onnx/foreign.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

bool is_published(const fs::path& name) {
    if (name.has_parent_path()) return false;
    return std::ranges::count(published_models(), name.native(), &PublishedModel::name) > 0;
}

std::optional<CachedModel> model_called(const fs::path& name) {
    if (std::optional<CachedModel> model = find_shipped_model(name.native())) return model;
    if (std::optional<CachedModel> model = find_cached_model(name.native())) return model;
    if (!is_published(name)) return std::nullopt;
    throw Error(name.string() + " has not been pulled", "run: detector pull " + name.string());
}

ModelFiles own_files(const fs::path& model, bool needs_weights) {
    std::error_code ignored;
    if (model.empty() || fs::is_regular_file(model, ignored)) return {model};
    if (std::optional<ProjectFolder> project = ProjectFolder::at(model))
        return {project->cfg(), needs_weights ? project->trained_weights() : fs::path(), std::move(project)};
    if (const std::optional<CachedModel> named = model_called(model)) return {named->cfg, named->weights};
    return {model};
}

}  // namespace

fs::path ModelFiles::weights_to_train() const {
    return weights.empty() && project ? project->start_weights() : weights;
}

ModelFiles find_model_files(const ModelSource& source) {
    // Darknet's programs must name weights, so they may give an ONNX file twice.
    const bool has_other_weights =
        !source.weights.empty() && !(source.weights == source.model && is_whole_model(source.model));
    ModelFiles files = own_files(source.model, !has_other_weights);
    if (!has_other_weights) return files;
    std::error_code ignored;
    const auto named = fs::exists(source.weights, ignored) ? std::nullopt : model_called(source.weights);
    files.weights = find_weights(files.cfg, named ? weights_of(*named) : source.weights);
    return files;
}

bool is_model_name(const fs::path& name) {
    if (name.empty() || name.has_parent_path()) return false;
    return find_shipped_model(name.native()) || find_cached_model(name.native()) || is_published(name);
}

bool is_whole_model(const fs::path& model) {
    if (importer::is_model_file(model) || ProjectFolder::at(model)) return true;
    std::error_code ignored;
    return !fs::is_regular_file(model, ignored) && is_model_name(model);
}

void require_model(const fs::path& model) {
    std::error_code failure;
    if (fs::exists(model, failure) || is_model_name(model)) return;
    throw Error({model.string()}, "no such file, project or model",
                "check the path, or see `detector pull` for the names of models; cpuNet needs no pulling");
}

fs::path find_weights(const fs::path& cfg, const fs::path& weights) {
    std::error_code ignored;
    if (!fs::is_directory(weights, ignored)) return weights;
    for (const char* extension : {".weights", ".int8"}) {
        fs::path file = weights / cfg.filename().replace_extension(extension);
        if (fs::exists(file, ignored)) return file;
    }
    throw Error({weights.string()}, "is a folder that has no " + cfg.filename().replace_extension(".weights").string(),
                "name the .weights or .int8 file itself");
}

void require_cfg(const fs::path& model, const char* work, const char* remedy) {
    if (!importer::is_model_file(model)) return;
    importer::refuse_foreign_model(model, InputFile(model, "an ONNX file").read(0));
    throw Error({model.string()}, fmt::format("is an ONNX file, and {} needs a cfg", work), remedy);
}

}  // namespace dusknet
