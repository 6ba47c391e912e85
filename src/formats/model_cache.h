#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace dusknet {

/// The files of a model that is known by its name. One that is an ONNX file has that as `cfg`, and no others.
struct CachedModel {
    std::filesystem::path cfg;
    std::filesystem::path weights;
    std::filesystem::path names;
};

/// To go with another cfg. Throws for a model that is one file.
std::filesystem::path weights_of(const CachedModel& model);

/// dusknet/models in $XDG_CACHE_HOME, or else in ~/.cache. Nothing if the environment names neither.
std::optional<std::filesystem::path> model_cache_folder();

/// Where the files of the model `name` belong in `folder`.
CachedModel model_in(const std::filesystem::path& folder, std::string_view name);
CachedModel onnx_model_in(const std::filesystem::path& folder, std::string_view name);

/// The model `name`, such as "yolo-fastest-1.1", if all its files are in the cache.
std::optional<CachedModel> find_cached_model(std::string_view name);

/// The model `name`, such as "cpuNet", from the installation that holds this code or, if there is none, from the
/// checkout that built it.
std::optional<CachedModel> find_shipped_model(std::string_view name);

}  // namespace dusknet
