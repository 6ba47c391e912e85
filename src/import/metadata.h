#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "import/onnx/file.h"

// What a file says about itself. Each gives nothing if it does not say, or not in a form that is known.

namespace dusknet::importer {

std::vector<std::string> stated_names(const OnnxFile& file);

/// The size that the model was made for, which counts if its input has none.
std::optional<Size> stated_size(const OnnxFile& file);

std::string stated_licence(const OnnxFile& file);

/// Whether Ultralytics' exporter wrote it, which settles its preprocessing.
bool is_from_ultralytics(const OnnxFile& file);

/// One line of text, whatever `text` holds.
std::string as_one_line(std::string_view text);

}  // namespace dusknet::importer
