#include "formats/cfg.h"

#include <utility>

#include "formats/text.h"

namespace dusknet {
namespace {

constexpr size_t max_cfg_bytes = size_t{1} << 20;

Section start_section(std::string_view text, const Location& where) {
    if (!text.ends_with(']')) {
        throw Error(where, in_quotes(text) + " is not a section header", "write [name] on a line of its own");
    }
    return {.name = std::string(trim(text.substr(1, text.size() - 2))), .where = where};
}

}  // namespace

Cfg read_cfg(const std::filesystem::path& file) {
    const char* const must_start_with_net = "a cfg file starts with [net]";
    Cfg cfg;
    std::vector<Section> sections;
    Location where{file.string()};
    for (const std::string_view line : read_lines(file, "a cfg file", max_cfg_bytes)) {
        ++where.line;
        const std::string_view text = trim(line.substr(0, line.find_first_of("#;")));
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
