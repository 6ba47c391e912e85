#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "graph/parameters.h"
#include "import/tail.h"
#include "int8/file.h"

namespace dusknet::importer {

struct ImportSettings {
    bool raw = false;          // takes the file as it is, with no head and no preprocessing
    std::optional<Size> size;  // for a raw file; otherwise the cfg can be resized afterwards
};

/// An ONNX file as sections and weights.
struct Imported {
    std::string cfg;
    std::shared_ptr<const Parameters> parameters;
    std::shared_ptr<const Parameters> parameters_in_file;  // the same, read as they are asked for; null with a tail
    std::vector<int64_t> array_sizes;
    std::vector<std::string> class_names;  // none if they are not known
    std::string family;                    // empty if it is raw, or its head is not known
    std::vector<std::string> assumptions;  // each continues a sentence that starts with the file
    std::string assumed_names;             // likewise, for a user who gives none
    std::string licence;
    std::optional<Tail> tail;      // without a family
    std::optional<Int8File> int8;  // in place of the parameters, for our own export of an int8 model
    std::vector<Diagnostic> warnings;
};

/// Whether a file of this name stands for a whole model: an ONNX file, or one that is to be made into one.
bool is_model_file(const std::filesystem::path& path);

/// `path` is for messages. Throws if the file cannot run.
Imported import_onnx(const OnnxFile& file, const std::filesystem::path& path, const ImportSettings& settings);

}  // namespace dusknet::importer
