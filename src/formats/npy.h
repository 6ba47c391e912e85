#pragma once

#include <filesystem>

#include "core/tensor.h"
#include "formats/files/output_file.h"

namespace dusknet {

/// Reads a float32 array of shape (C, H, W) or (1, C, H, W). One of shape (H, W) counts as a single channel.
Tensor read_npy(const std::filesystem::path& file);

/// Writes a float32 array of shape (C, H, W). The caller commits the file.
void write_npy(OutputFile& file, const Tensor& tensor);

}  // namespace dusknet
