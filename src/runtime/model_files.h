#pragma once

#include <filesystem>
#include <optional>

#include "api/dusknet/model.h"
#include "formats/project_folder.h"

namespace dusknet {

/// What a `ModelSource` stands for.
struct ModelFiles {
    std::filesystem::path cfg;      // or an ONNX file
    std::filesystem::path weights;  // empty for a cfg alone, an ONNX file with its own, and an untrained project
    std::optional<ProjectFolder> project;

    /// `weights`, or else those that a project starts from, which may be for other classes.
    std::filesystem::path weights_to_train() const;
};

/// The one place where names, projects and folders of weights give way to files. A file or a project comes before a
/// name. Throws for a name that is yet to be pulled.
ModelFiles find_model_files(const ModelSource& source);

/// Whether it is that of a shipped or published model, pulled or not.
bool is_model_name(const std::filesystem::path& name);

/// Whether it needs no weights after it: an ONNX file, a project or a name.
bool is_whole_model(const std::filesystem::path& model);

/// Throws unless there is a file, a folder or a model of this name.
void require_model(const std::filesystem::path& model);

/// `weights` itself or, if that is a folder, `<cfg name>.weights` in it.
std::filesystem::path find_weights(const std::filesystem::path& cfg, const std::filesystem::path& weights);

/// Throws if `model` is an ONNX file, for work that edits or trains a cfg. `remedy` says what to do instead.
void require_cfg(const std::filesystem::path& model, const char* work, const char* remedy);

}  // namespace dusknet
