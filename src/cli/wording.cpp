#include "cli/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "formats/json.h"

namespace dusknet::cli {

std::string with_prefix(double value, std::string_view unit) {
    constexpr std::array prefixes{"", "k", "M", "G", "T"};
    size_t step = 0;
    for (; value >= 999.5 && step + 1 < prefixes.size(); ++step) value /= 1000;
    const int decimals = step == 0 || value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    return fmt::format("{:.{}f} {}{}", value, decimals, prefixes[step], unit);
}

std::string duration(double seconds) {
    if (seconds < 90) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
    if (seconds < 90 * 60) return fmt::format("{:.1f} min", seconds / 60);
    return seconds < 48 * 3600 ? fmt::format("{:.1f} hours", seconds / 3600)
                               : fmt::format("{:.1f} days", seconds / 86400);
}

std::string index_ranges(std::span<const int> indices) {
    std::vector<std::string> runs;
    for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
        while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
        runs.push_back(first == last ? fmt::format("{}", indices[first])
                                     : fmt::format("{}-{}", indices[first], indices[last]));
    }
    return fmt::to_string(fmt::join(runs, ","));
}

std::string bar(double share, int width) {
    constexpr std::array partial{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const int eighths = static_cast<int>(std::lround(share * width * 8));
    return fmt::format("{:█<{}}{}", "", eighths / 8, partial[eighths % 8]);
}

std::string shell_word(const std::filesystem::path& path) {
    std::string text = (path.native().starts_with('-') ? "./" : "") + path.string();
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("/._-+", letter); };
    if (std::ranges::all_of(text, is_plain)) return text;
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

std::string program_word() { return shell_word(program_invocation_name); }

std::string json_string(std::string_view text) { return json_text(text); }

}  // namespace dusknet::cli
