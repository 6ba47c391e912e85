#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/dusknet/listener.h"
#include "formats/data.h"
#include "formats/files/inputs.h"
#include "runtime/detector.h"
#include "runtime/model.h"

namespace dusknet {

/// A trained model as a public function opens it: with its data file, its class names and the size to run at.
class Network {
public:
    /// Whether the size is rounded for the sake of the boxes. A caller that decodes none takes it as it is.
    enum class Sizing { rounded, exact };

    /// `data` goes through `find_data_file`. `listener` hears the files' warnings, and must outlive the network.
    Network(const ModelSource& source, const std::filesystem::path& data, Options options, Listener& listener,
            Sizing sizing = Sizing::rounded);

    const Model& model() const { return model_; }
    const std::optional<DataFile>& data() const { return data_; }

    /// The same, but throws if there is none.
    const DataFile& required_data() const;

    /// Holds the model's files. The caller adds the others that it reads.
    Inputs& inputs() { return inputs_; }

    /// Whether the caller has said where the names are.
    bool has_given_names() const { return data_ || !options_.names.empty(); }

    /// From the data file, else the options, else beside the cfg or the weights, else numbers. The model then numbers
    /// its classes as they are there, so call it before running.
    std::vector<std::string> class_names();

    /// The same from `file`, in place of the data file and the options.
    std::vector<std::string> class_names(const std::optional<std::filesystem::path>& file);

    /// The caller's, with the size as it has been settled.
    const Options& options() const { return options_; }
    Size size() const { return {options_.width, options_.height}; }

    /// The size of the tiles that its detectors cut an image into, if they do.
    std::optional<Size> tile() const { return tile_for(model_, options_, size()); }

    /// At `size()`, and with the letterbox that the options may ask for.
    Graph lower(Rounding rounding = Rounding::between_kernels) const;

    /// The same at the input that an image of this size gets.
    Graph lower_for(Size image) const { return lower_for_image(model_, image, size(), preprocessing_); }

    /// Tuned for calls with `batch` images.
    Detector detector(size_t batch, std::vector<std::string> names = {}) const {
        return detector(model_, batch, std::move(names));
    }

    /// The same for another form of the model, such as a quantized one.
    Detector detector(const Model& form, size_t batch, std::vector<std::string> names = {}) const;

private:
    std::optional<std::filesystem::path> names_file() const;

    Listener& listener_;
    Options options_;
    std::optional<DataFile> data_;
    Model model_;
    Preprocessing preprocessing_ = preprocessing_for(model_, options_);  // before the size is settled
    Inputs inputs_;
};

/// Tells `listener` its note, if it has one.
Size noted(const InputSize& input, Listener& listener);

void warn_of(std::span<const Diagnostic> warnings, Listener& listener);

/// Tells a listener, once, that images are shrunk so far that tiles would help.
class TileAdvice {
public:
    TileAdvice(const Detector& detector, Listener& listener) : detector_(detector), listener_(listener) {}

    void consider(const Result& result);

private:
    const Detector& detector_;
    Listener& listener_;
    bool is_given_ = false;
};

using OnResult = std::function<void(size_t index, Result result)>;

/// Runs the images side by side, and delivers their results in order. `listener` hears the progress, any
/// TileAdvice, and each image that cannot be read as a fault.
void detect_files(const Detector& detector, std::span<const std::string> images, const Request& request,
                  Listener& listener, const OnResult& on_result);

}  // namespace dusknet
