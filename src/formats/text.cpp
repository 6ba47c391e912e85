#include "formats/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/files/text_file.h"

namespace dusknet {
namespace {

constexpr std::string_view blanks = " \t\r\n\f\v";

}  // namespace

std::vector<std::string> read_lines(const std::filesystem::path& file, std::string_view kind, size_t max_bytes) {
    const std::string bytes = read_text(file, kind, max_bytes);
    std::vector<std::string> lines;
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        lines.emplace_back(trim(without_byte_order_mark(line)));  // joined files have marks in the middle
        rest.remove_prefix(line.size());
        if (rest.starts_with('\r')) rest.remove_prefix(1);
        if (rest.starts_with('\n')) rest.remove_prefix(1);
    }
    return lines;
}

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string_view trim(std::string_view text) {
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

bool has_extension(const std::filesystem::path& file, std::string_view extension) {
    return lower_case(file.extension().native()) == extension;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        pieces.push_back(trim(text.substr(start, end - start)));
        start = end + 1;
    }
    return pieces;
}

std::vector<std::string_view> words_of(std::string_view text) {
    std::vector<std::string_view> words;
    for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
        words.push_back(text.substr(0, text.find_first_of(blanks)));
    }
    return words;
}

std::optional<double> parse_real(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double value = 0;
    const char* const last = text.data() + text.size();
    const auto [end, failure] = std::from_chars(text.data(), last, value);
    if (failure != std::errc() || end != last || !std::isfinite(value)) return {};
    return value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
    constexpr double exact_limit = 0x1p53;
    const std::optional<double> value = parse_real(text);
    if (!value || *value != std::floor(*value) || std::abs(*value) >= exact_limit) return {};
    return static_cast<int64_t>(*value);
}

std::string in_quotes(std::string_view text) {
    constexpr size_t longest = 60;
    if (text.size() <= longest) return fmt::format("'{}'", text);
    size_t end = longest;
    while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not inside a UTF-8 character
    return fmt::format("'{}...'", text.substr(0, end));
}

std::string counted(int64_t count, std::string_view singular, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

}  // namespace dusknet
