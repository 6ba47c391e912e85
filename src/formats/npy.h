#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "core/tensor.h"
#include "formats/files/output_file.h"

namespace dusknet {

struct NpyArray {
    std::vector<int64_t> shape;
    std::vector<float> values;
};

/// Reads a float32 array of any shape that is not empty.
NpyArray read_npy_array(const std::filesystem::path& file);

/// Reads a float32 array of shape (C, H, W) or (1, C, H, W). One of shape (H, W) counts as a single channel.
Tensor read_npy(const std::filesystem::path& file);

/// Writes a float32 array of shape (C, H, W). The caller commits the file.
void write_npy(OutputFile& file, const Tensor& tensor);

/// The same for any shape, in float32 or int64.
void write_npy(OutputFile& file, std::span<const int64_t> shape, std::span<const float> values);
void write_npy(OutputFile& file, std::span<const int64_t> shape, std::span<const int64_t> values);

}  // namespace dusknet
