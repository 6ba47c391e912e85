#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/dusknet/model.h"
#include "core/error.h"
#include "formats/cfg/cfg.h"
#include "formats/files/output_file.h"
#include "graph/graph.h"
#include "import/import.h"
#include "int8/rounding.h"
#include "layers/input_size.h"
#include "runtime/model_files.h"

namespace dusknet {

class Int8Network;

/// A network's sections and its unfolded parameters, at no size in particular. Threads may share a const one.
///
///     const Model model(cfg, weights);
///     const Plan plan(model.lower(model.size()), model.parameters(), {});
class Model {
public:
    /// With seeded stand-ins for the parameters: enough to time the network. Wherever a cfg is taken, so is an ONNX
    /// file, which has parameters of its own.
    explicit Model(const std::filesystem::path& cfg, const importer::ImportSettings& settings = {});

    /// The same for an ONNX file that has been read already.
    Model(const importer::OnnxFile& file, const std::filesystem::path& path, const importer::ImportSettings& settings);

    /// `weights` goes through `find_weights`. A .weights file's length is checked here; its values are read, and
    /// checked, as a plan asks for them. An int8 file is read and checked at once.
    Model(const std::filesystem::path& cfg, const std::filesystem::path& weights);

    const Cfg& cfg() const { return cfg_; }
    std::filesystem::path cfg_path() const { return cfg_.net.where.file; }

    /// Null unless it is from an ONNX file.
    const importer::Imported* imported() const { return imported_.get(); }

    /// Empty for a model without a file of weights.
    const std::filesystem::path& weights_path() const { return weights_path_; }

    /// What `[net]` says.
    Size size() const { return input_.size(); }
    int channels() const { return input_.channels; }
    const Preprocessing& preprocessing() const { return preprocessing_; }
    const Selection& selection() const { return selection_; }
    int tile_size() const { return tile_size_; }

    /// The size to run at if a user asks for `wanted`, which `round_to_strides` may change. Without one, `size()`.
    InputSize input_size(std::optional<Size> wanted) const;

    /// Whether the parameters fit `size()` alone, as those of connected and local layers do.
    bool has_fixed_size() const { return fixed_size_layer_.has_value(); }

    /// Whether it has a head that gives boxes.
    bool is_detector() const { return is_detector_; }

    /// Whether it ends in [outputs], so that only its user knows what they mean.
    bool is_raw() const { return cfg_.layers.back().name == "outputs"; }

    /// Throws if it is raw.
    void require_known_head() const;

    /// Throws unless it takes as many channels as an image has.
    void require_image_input() const;

    /// That of the heads; for any other network, the number of values that it puts out.
    int classes() const { return classes_; }

    int layer_count() const { return static_cast<int>(cfg_.layers.size()); }

    /// As a .weights file has them.
    int64_t parameter_count() const { return parameter_count_; }

    /// Misspelt keys and the like.
    const std::vector<Diagnostic>& warnings() const { return warnings_; }

    /// What a user should know of an ONNX file: its licence, and what was assumed about it.
    std::vector<std::string> notes() const;

    /// Those without the licence, and with `note_on_names`.
    std::vector<std::string> assumptions(const std::optional<std::filesystem::path>& names_file) const;

    /// The layers as ops. Throws, with the nearest sizes that work, if the network cannot run at `size`.
    Graph lower(Size size, Rounding rounding = Rounding::between_kernels) const;

    /// The same as a .weights file would have it, even for an int8 model, whose `parameters()` then do not fit it.
    Graph lower_in_floats(Size size) const;

    /// Null unless the weights are an int8 file.
    const Int8Network* int8() const { return int8_.get(); }

    /// "fp32" or "int8"
    std::string_view precision() const { return int8_ ? "int8" : "fp32"; }

    const Parameters& parameters() const { return *parameters_; }

    /// From `names_file`, else from `<cfg name>.names` beside the cfg or the weights, else from an ONNX file,
    /// else "0", "1" and so on.
    std::vector<std::string> class_names(const std::optional<std::filesystem::path>& names_file = {}) const;

    /// Says so if `class_names(names_file)` are only a guess about an ONNX file.
    std::optional<std::string> note_on_names(const std::optional<std::filesystem::path>& names_file) const;

    /// The names that the weights are known to have been trained with, in the order of the classes; often none.
    const std::vector<std::string>& trained_names() const { return trained_names_; }

    /// Returns `class_names(names_file)`, having made the classes' numbers agree with them: if they are
    /// `trained_names()` in another order, the parameters take that order. Other names go by position, but it throws if
    /// one of them is then the name of another class. Call it before the parameters are used.
    std::vector<std::string> adopt_names(const std::optional<std::filesystem::path>& names_file = {});

    /// Reads a .weights file into memory, for a model that is kept for long.
    void close_files();

    /// The reverse, for a model that serves one command: it drops its copy of an ONNX file, and reads from the file.
    void leave_weights_in_file();

    /// The same network as `int8` has it, which must have been made of this model.
    Model with_int8(std::shared_ptr<const Int8Network> int8) const;

    /// Writes the parameters as a .weights file. The caller commits it.
    void save_weights(OutputFile& file) const;

    /// The same for the first `layers` layers alone, from a .weights file that need hold no more than those. Returns a
    /// warning if its length is not that of the whole network.
    std::vector<Diagnostic> copy_first_layers(const std::filesystem::path& weights, int layers, OutputFile& file) const;

private:
    Model(const std::filesystem::path& cfg, const std::optional<std::filesystem::path>& weights,
          std::shared_ptr<const importer::Imported> imported);

    void load_weights(const std::filesystem::path& weights, const Graph& graph);
    void load_int8(Int8File file);
    std::vector<std::string> assumptions_on_input() const;
    void adopt_imported(bool with_parameters);
    Graph graph_of_parameters() const;
    std::optional<std::filesystem::path> names_file_nearby() const;

    std::shared_ptr<const importer::Imported> imported_;
    Cfg cfg_;
    std::filesystem::path weights_path_;
    Shape input_;
    Preprocessing preprocessing_;
    Selection selection_;
    int tile_size_ = 0;
    std::optional<int> fixed_size_layer_;
    bool is_detector_ = false;
    int classes_ = 0;
    int64_t parameter_count_ = 0;
    std::vector<Diagnostic> warnings_;
    std::vector<std::string> trained_names_;
    std::vector<ParameterSpec> specs_;
    std::shared_ptr<const Parameters> parameters_;
    std::shared_ptr<const Int8Network> int8_;
};

std::string licence_note(const std::filesystem::path& file, std::string_view licence);

/// A cfg without weights gets stand-ins for them.
Model model_of(const ModelFiles& files);

/// `find_model_files` for a model that is to run, so it throws if there are no weights. An untrained project has those
/// that it starts from, if they fit it.
ModelFiles trained_files(const ModelSource& source);

/// What every public function opens its model with.
Model open_model(const ModelSource& source);

struct Findings {
    std::vector<Diagnostic> errors;
    std::vector<Diagnostic> warnings;
};

/// Each bad key and layer at once, where a Model stops at the first. `size` is the cfg's unless given.
Findings check_cfg(const Cfg& cfg, std::optional<Size> size = {});

}  // namespace dusknet
