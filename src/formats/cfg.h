#pragma once

#include <filesystem>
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

/// A .cfg file as written: no key has been interpreted yet.
struct Cfg {
    Section net;
    std::vector<Section> layers;
    std::vector<Diagnostic> warnings;  // lines that were skipped
};

Cfg read_cfg(const std::filesystem::path& file);

/// A file of settings with no sections, as one section without a name.
Section read_settings(const std::filesystem::path& file, std::string_view kind);

}  // namespace dusknet
