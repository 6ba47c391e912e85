#include "formats/model_cache.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string>

#include "core/error.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// The XDG specification has a relative path ignored.
std::optional<fs::path> folder_from(const char* variable) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
    if (value == nullptr || !fs::path(value).is_absolute()) return std::nullopt;
    return value;
}

/// The program or shared library that this code is part of.
fs::path own_file() {
    Dl_info symbol{};
    void* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&own_file), &symbol, &object, RTLD_DL_LINKMAP);
    const char* const name = object != nullptr ? static_cast<link_map*>(object)->l_name : "";
    std::error_code failure;
    return fs::canonical(*name != '\0' ? name : "/proc/self/exe", failure);
}

/// The one that holds cfg/ and weights/.
fs::path shipped_folder() {
    const fs::path here = own_file().parent_path();
    const fs::path installed = (here / DUSKNET_INSTALLED_MODELS).lexically_normal();
    std::error_code failure;
    if (installed.is_absolute() && fs::is_directory(installed, failure)) return installed;
    return fs::weakly_canonical(here / DUSKNET_OTHER_MODELS, failure);
}

std::optional<CachedModel> if_complete(std::string_view name, const CachedModel& model) {
    if (name.find('/') != std::string_view::npos) return std::nullopt;
    for (const fs::path& file : {model.cfg, model.weights, model.names}) {
        std::error_code failure;
        if (!file.empty() && !fs::is_regular_file(file, failure)) return std::nullopt;
    }
    return model;
}

}  // namespace

fs::path weights_of(const CachedModel& model) {
    if (!model.weights.empty()) return model.weights;
    throw Error({model.cfg.string()}, "is one ONNX file, so it has no weights for another cfg",
                "give it alone, or make a cfg and weights of it with `detector import`");
}

std::optional<fs::path> model_cache_folder() {
    if (const auto cache = folder_from("XDG_CACHE_HOME")) return *cache / "dusknet/models";
    if (const auto home = folder_from("HOME")) return *home / ".cache/dusknet/models";
    return std::nullopt;
}

CachedModel model_in(const fs::path& folder, std::string_view name) {
    const std::string stem = folder / name;
    return {stem + ".cfg", stem + ".weights", stem + ".names"};
}

CachedModel onnx_model_in(const fs::path& folder, std::string_view name) { return {(folder / name).concat(".onnx")}; }

std::optional<CachedModel> find_cached_model(std::string_view name) {
    const std::optional<fs::path> folder = model_cache_folder();
    if (!folder) return std::nullopt;
    const std::optional<CachedModel> model = if_complete(name, model_in(*folder, name));
    return model ? model : if_complete(name, onnx_model_in(*folder, name));
}

std::optional<CachedModel> find_shipped_model(std::string_view name) {
    const fs::path folder = shipped_folder();
    CachedModel model = model_in(folder / "cfg", name);
    model.weights = model_in(folder / "weights", name).weights;
    return if_complete(name, model);
}

}  // namespace dusknet
