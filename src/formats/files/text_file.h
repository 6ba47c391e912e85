#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dusknet {

/// The whole of a text file. Throws if it is binary, UTF-16, a failed download or longer than `max_bytes`. `kind` is
/// what messages call the file, such as "a cfg file".
std::string read_text(const std::filesystem::path& file, std::string_view kind, size_t max_bytes);

}  // namespace dusknet
