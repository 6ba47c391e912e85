#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet::cli {

/// The text of each item, with `separator` between them. It is `fmt::join` for items that need a function to be text.
template <class Items, class ToText>
std::string joined(const Items& items, std::string_view separator, const ToText& to_text) {
    std::vector<std::string> texts(items.size());
    std::ranges::transform(items, texts.begin(), to_text);
    return fmt::to_string(fmt::join(texts, separator));
}

/// Three digits and a metric prefix before `unit`: "7.60 MB".
std::string with_prefix(double value, std::string_view unit);

/// "40 s", "2.5 min", "3.0 hours"
std::string duration(double seconds);

/// Ascending layer indices with their runs shortened: "1-3,7".
std::string index_ranges(std::span<const int> indices);

/// A bar for a `share` of `width` columns, to the nearest eighth of a column.
std::string bar(double share, int width);

/// `path` as a shell must be given it, in a command that is printed for the user to run.
std::string shell_word(const std::filesystem::path& path);

/// The program as the user called it, such as "./detector", to start a command that is printed for them to run.
std::string program_word();

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace dusknet::cli
