#include "formats/cfg/cfg.h"

#include <algorithm>
#include <utility>

#include "formats/text.h"

namespace dusknet {
namespace {

constexpr size_t max_cfg_bytes = size_t{1} << 20;

/// Darknet stops reading a number where its digits end, so cfgs in use have comments of any style after one, and the
/// no-break spaces of text that was copied from a web page.
std::string content_of(std::string_view line) {
    constexpr std::string_view no_break_space = "\xC2\xA0";
    std::string text(line.substr(0, std::min(line.find_first_of("#;"), line.find("//"))));
    for (size_t at = 0; (at = text.find(no_break_space, at)) != std::string::npos;) text[at] = text[at + 1] = ' ';
    return std::string(trim(text));
}

Section start_section(std::string_view text, const Location& where) {
    if (!text.ends_with(']')) {
        throw Error(where, in_quotes(text) + " is not a section header", "write [name] on a line of its own");
    }
    return {.name = std::string(trim(text.substr(1, text.size() - 2))), .where = where};
}

}  // namespace

Cfg read_cfg(const std::filesystem::path& file) {
    return parse_cfg(read_lines(file, "a cfg file", max_cfg_bytes), file.string());
}

Cfg parse_cfg(const std::vector<std::string>& lines, const std::string& name) {
    const char* const must_start_with_net = "a cfg file starts with [net]";
    Cfg cfg{.lines = lines};
    std::vector<Section> sections;
    Location where{name};
    for (const std::string_view line : lines) {
        ++where.line;
        const std::string text = content_of(line);
        if (text.empty()) continue;
        if (text.starts_with('[')) {
            sections.push_back(start_section(text, where));
        } else if (sections.empty()) {
            throw Error(where, in_quotes(text) + " comes before any section", must_start_with_net);
        } else if (std::optional<Setting> setting = parse_setting(text, where.line)) {
            sections.back().settings.push_back(std::move(*setting));
        } else {
            cfg.warnings.push_back({where, in_quotes(text) + " is skipped", "write key=value, or start with #"});
        }
    }
    if (sections.empty()) throw Error({where.file}, "is empty", must_start_with_net);
    cfg.net = std::move(sections.front());
    sections.erase(sections.begin());
    cfg.layers = std::move(sections);
    if (cfg.net.name != "net" && cfg.net.name != "network") {
        throw Error(cfg.net.where, "the first section is [" + cfg.net.name + "]", must_start_with_net);
    }
    if (cfg.layers.empty()) throw Error({where.file}, "has no layers", "check that the file is whole");
    return cfg;
}

}  // namespace dusknet
