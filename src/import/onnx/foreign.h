#pragma once

#include <filesystem>
#include <string_view>

// The files of other frameworks, which must be made into ONNX files first.

namespace dusknet::importer {

/// By its extension alone: .pt, .tflite, .xml and the like.
bool is_foreign_model(const std::filesystem::path& path);

/// Throws, with the command that converts it, if its extension or `start`, its first bytes, shows it to be one.
void refuse_foreign_model(const std::filesystem::path& path, std::string_view start = {});

}  // namespace dusknet::importer
