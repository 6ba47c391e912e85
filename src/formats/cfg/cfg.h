#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/cfg/section.h"

namespace dusknet {

/// A .cfg file as written: no key has been interpreted yet.
struct Cfg {
    Section net;
    std::vector<Section> layers;
    std::vector<Diagnostic> warnings;  // lines that were skipped
    std::vector<std::string> lines;    // all of them, with their comments
};

Cfg read_cfg(const std::filesystem::path& file);

/// The same from its lines. Messages call it `name`.
Cfg parse_cfg(const std::vector<std::string>& lines, const std::string& name);

}  // namespace dusknet
