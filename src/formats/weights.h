#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "formats/files/input_file.h"
#include "formats/files/output_file.h"

namespace dusknet {

/// A .weights file of any era: a header, then floats to which only a cfg gives a meaning.
class WeightsFile {
public:
    /// Throws if the file is plainly something else.
    explicit WeightsFile(const std::filesystem::path& path);

    const Location& where() const { return file_.where(); }

    /// Whether it is from before the header had a version. Such files hold connected layers transposed.
    bool is_ancient() const { return is_ancient_; }

    /// The images that it was trained on.
    int64_t seen() const { return seen_; }

    int64_t bytes() const { return file_.size(); }

    /// The length of a file with this header and `floats` values.
    int64_t bytes_with(int64_t floats) const { return header_bytes_ + floats * int64_t{sizeof(float)}; }

    /// The values from number `first` on. Safe from several threads at once.
    void read(int64_t first, std::span<float> values) const;

private:
    InputFile file_;
    int64_t header_bytes_ = 0;
    int64_t seen_ = 0;
    bool is_ancient_ = false;

    // Most arrays are tiny, and are asked for in nearly the order of the file: one system call serves many.
    mutable std::mutex mutex_;
    mutable std::vector<std::byte> window_;
    mutable int64_t window_start_ = 0;
};

/// Starts a file of today's version that has `seen` so many training images.
void write_weights_header(OutputFile& file, int64_t seen);

// The other kind of file that may stand for a model's weights. int8/file.h reads and writes it.

inline constexpr std::array int8_signature{'D', 'U', 'S', 'K', 'I', 'N', 'T', '8'};

/// Whether a file that starts with these bytes is meant to be an int8 file.
bool has_int8_signature(std::string_view start);

/// False also for a file that cannot be read.
bool is_int8_file(const std::filesystem::path& path);

/// For work that needs the weights as they were trained.
Error not_for_int8(Location file);

}  // namespace dusknet
