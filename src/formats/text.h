#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

constexpr size_t max_text_bytes = size_t{16} << 20;

/// The lines of a UTF-8 text file, each trimmed; line n is at index n - 1. Every text format is read through this.
/// `kind` is what messages call the file, such as "a cfg file".
std::vector<std::string> read_lines(const std::filesystem::path& file, std::string_view kind,
                                    size_t max_bytes = max_text_bytes);

std::string_view without_byte_order_mark(std::string_view text);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// `extension` has its dot and is in lower case; that of the file may be in any case.
bool has_extension(const std::filesystem::path& file, std::string_view extension);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The runs of characters between spaces and tabs.
std::vector<std::string_view> words_of(std::string_view text);

/// The finite number that is the whole of `text`, in any locale.
std::optional<double> parse_real(std::string_view text);

/// The same for a whole number, which may be written as `3.0` or `1e3`.
std::optional<int64_t> parse_integer(std::string_view text);

/// A user's text in quotes, cut short if it is long, for a message.
std::string in_quotes(std::string_view text);

/// "1 name", "3 names". Give `plural` where it takes more than an s.
std::string counted(int64_t count, std::string_view singular, std::string_view plural = {});

}  // namespace dusknet
