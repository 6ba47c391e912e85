#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace dusknet {

/// A `key=value` line.
struct Setting {
    std::string key;
    std::string value;
    int line = 0;
};

/// Splits a line at its first `=`. Nothing if there is none, or if either side is empty.
std::optional<Setting> parse_setting(std::string_view text, int line);

/// A `[name]` line and the settings under it.
struct Section {
    std::string name;  // without brackets
    Location where;
    std::vector<Setting> settings;

    /// The first setting of `key`, which is the one that counts, or null.
    const Setting* find(std::string_view key) const;

    /// The line of `key`, or that of the section if it has no such key.
    Location location_of(std::string_view key) const;
};

}  // namespace dusknet
