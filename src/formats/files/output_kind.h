#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "formats/files/input_file.h"

namespace dusknet {

/// What an output may replace: an earlier output like it, and never other work that happens to have its name. The
/// kinds of results, pictures and videos are beside their writers.
struct OutputKind {
    std::string_view name;  // completes "exists, and is not ..."

    /// `start` is the file's first few thousand bytes.
    std::function<bool(std::string_view start, const InputFile& file)> recognises;

    /// Separated by spaces. A file with one of them would be taken for something that this is not.
    std::string_view misleading_extensions = {};

    /// Throws if `path` has one of those, or is a file of another kind. An empty one
    /// holds nothing to lose.
    void require_replaceable(const std::filesystem::path& path) const;
};

/// Whether `text` starts with `wanted`, which has no white space, once its own is left out.
bool starts_unspaced_with(std::string_view text, std::string_view wanted);

namespace output_kinds {

/// For a name that the program chooses and the manual shows, such as predictions.jpg. It replaces any file.
OutputKind fixed_name();

OutputKind raw_output();
OutputKind tensor();
OutputKind int8_model();
OutputKind onnx_export();
OutputKind report();
OutputKind voc_detections();
OutputKind coco_detections();

/// Weights that have seen no image and end with an earlier layer than the last, or that `source` holds too.
/// `layer_ends` counts the floats up to the end of each layer.
OutputKind first_layers(std::filesystem::path source, std::vector<int64_t> layer_ends);

}  // namespace output_kinds
}  // namespace dusknet
