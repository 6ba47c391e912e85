#pragma once

#include <filesystem>
#include <optional>
#include <utility>

namespace dusknet {

/// A folder that stands for a model: a project from `new`, or the files that `import` wrote. A path is empty where the
/// folder has no such file.
class ProjectFolder {
public:
    static constexpr const char* cfg_name = "model.cfg";
    static constexpr const char* weights_name = "model.weights";
    static constexpr const char* names_name = "model.names";
    static constexpr const char* data_name = "model.data";

    // The weights that training starts from, and the classes that those know, which need not be the project's.
    static constexpr const char* start_weights_name = "start.weights";
    static constexpr const char* start_names_name = "start.names";

    /// Nothing unless `path` is a folder that has a model.cfg.
    static std::optional<ProjectFolder> at(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path cfg() const { return path_ / cfg_name; }
    std::filesystem::path data() const;

    /// Those that the latest training recommends: `_best` if it measured mAP, else `_final`, else `_last`. Without
    /// any of them, model.weights.
    std::filesystem::path trained_weights() const;

    std::filesystem::path start_weights() const;

    /// The `_last` of a run that has steps left.
    std::filesystem::path unfinished_run() const;

private:
    explicit ProjectFolder(std::filesystem::path path) : path_(std::move(path)) {}

    /// The file of the backup folder whose name has this ending.
    std::filesystem::path backup_file(const char* ending) const;

    std::filesystem::path path_;
};

/// Whether DATA is a folder of images or a data.yaml, and so neither a .data file nor a project.
bool is_labelled_folder(const std::filesystem::path& data);

/// The .data file that DATA stands for: itself, or that of a project. If it is empty, that of `model`, should that be a
/// project. Throws for a labelled folder.
std::filesystem::path find_data_file(const std::filesystem::path& data, const std::filesystem::path& model = {});

}  // namespace dusknet
