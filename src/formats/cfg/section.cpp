#include "formats/cfg/section.h"

#include <algorithm>

#include "formats/text.h"

namespace dusknet {

std::optional<Setting> parse_setting(std::string_view text, int line) {
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos) return {};
    Setting setting{std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1))), line};
    if (setting.key.empty() || setting.value.empty()) return {};
    return setting;
}

const Setting* Section::find(std::string_view key) const {
    const auto found = std::ranges::find(settings, key, &Setting::key);
    return found == settings.end() ? nullptr : &*found;
}

Location Section::location_of(std::string_view key) const {
    const Setting* setting = find(key);
    return {where.file, setting != nullptr ? setting->line : where.line};
}

}  // namespace dusknet
