#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/operands.h"
#include "formats/data.h"
#include "formats/inputs.h"
#include "runtime/detector.h"
#include "runtime/model.h"

namespace dusknet::cli {

/// The trained model that a command's operands name, as its flags want it.
class Network {
public:
    /// Whether -size is rounded for the sake of the boxes. A command that decodes none takes it as it is.
    enum class Sizing { rounded, exact };

    /// Prints the files' warnings.
    Network(const ModelFiles& files, const Arguments& arguments, Sizing sizing = Sizing::rounded);

    const Model& model() const { return model_; }
    const std::optional<DataFile>& data() const { return data_; }

    /// Holds the model's files. A command adds the others that it reads.
    Inputs& inputs() { return inputs_; }

    /// Whether the command line says where the names are.
    bool has_given_names() const { return data_ || names_file_; }

    /// From DATA, else -names, else beside the cfg or the weights, else numbers. The model then numbers its classes
    /// as they are there, so call it before running.
    std::vector<std::string> class_names();

    /// The same from `file`, in place of DATA and -names.
    std::vector<std::string> class_names(const std::optional<std::filesystem::path>& file);

    /// From -size, else from the cfg.
    Size size() const { return size_; }

    Graph lower() const;
    std::shared_ptr<const Plan> plan(Graph graph, PlanOptions options) const;

    /// Whether the cfg or -letter_box asks for it.
    bool letterbox() const;

    /// How the flags want it loaded.
    Options options() const;

    /// `defaults`, changed as -nms and -agnostic ask.
    Request request(Request defaults) const;

    using OnResult = std::function<void(size_t index, const Result& result)>;

    /// Runs the images side by side, under a progress bar, and delivers their results in order. Reports those that
    /// cannot be read, and returns whether there were none.
    bool run(const std::vector<std::string>& images, const Request& defaults, const OnResult& on_result) const;

    /// The same with another form of the network.
    bool run(Graph graph, const Parameters& parameters, const std::vector<std::string>& images, const Request& defaults,
             const OnResult& on_result) const;

private:
    std::optional<std::filesystem::path> names_file() const;

    const Arguments& arguments_;
    std::optional<std::filesystem::path> names_file_;
    std::optional<DataFile> data_;
    Model model_;
    Size size_;
    Inputs inputs_;
};

/// Prints its note, if it has one.
Size noted(const InputSize& input);

}  // namespace dusknet::cli
