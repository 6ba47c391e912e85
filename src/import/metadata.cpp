#include "import/metadata.h"

#include <algorithm>

#include "formats/json.h"
#include "formats/text.h"
#include "layers/limits.h"

namespace dusknet::importer {
namespace {

std::string_view first_of(const OnnxFile& file, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
        if (const auto found = file.metadata.find(key); found != file.metadata.end()) return found->second;
    }
    return {};
}

/// Python's spelling of a list or a dict of strings, as JSON.
std::string python_as_json(std::string_view text) {
    std::string json;
    char quote = 0;
    for (size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (quote == 0 && letter >= '0' && letter <= '9') {  // a key
            const size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
            json.append("\"").append(text.substr(at, end - at)).append("\"");
            at = end - 1;
        } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
            quote = quote == 0 ? letter : '\0';
            json += '"';
        } else if (letter == '\\' && at + 1 < text.size()) {
            const char escaped = text[++at];
            json += escaped == '\'' ? "'" : (escaped == 'x' ? "\\u00" : std::string{letter, escaped});
        } else {
            json += letter == '"' ? "\\\"" : std::string{letter};
        }
    }
    return json;
}

}  // namespace

std::vector<std::string> stated_names(const OnnxFile& file) try {
    const nlohmann::json given = parse_json(python_as_json(first_of(file, {"names", "class_names"})));
    std::vector<std::string> names;
    for (size_t id = 0; id < given.size(); ++id) {
        const std::string name =
            as_one_line((given.is_array() ? given.at(id) : given.at(std::to_string(id))).get<std::string>());
        names.push_back(name.empty() ? std::to_string(id) : name);
    }
    return names;
} catch (const nlohmann::json::exception&) {
    return {};
}

std::optional<Size> stated_size(const OnnxFile& file) {
    const std::string_view text = first_of(file, {"imgsz"});
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    const std::vector<std::string_view> sides = split(text.substr(1, text.size() - 2), ',');
    const int64_t height = parse_integer(sides.front()).value_or(0);
    const int64_t width = parse_integer(sides.back()).value_or(0);
    if (!limits::input_side.contains(width) || !limits::input_side.contains(height)) return std::nullopt;
    return Size{static_cast<int>(width), static_cast<int>(height)};
}

std::string stated_licence(const OnnxFile& file) {
    constexpr size_t longest = 200;
    return as_one_line(first_of(file, {"license", "licence", "License", "model_license"}).substr(0, longest));
}

bool is_from_ultralytics(const OnnxFile& file) {
    return file.metadata.contains("stride") && file.metadata.contains("names");
}

std::string as_one_line(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
    return std::string(trim(line));
}

}  // namespace dusknet::importer
