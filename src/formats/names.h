#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dusknet {

/// Reads one name per line, and throws unless there are `classes` of them. Blank lines at the end are dropped. An
/// inner one is a class, named by its number, only if the count then matches.
std::vector<std::string> read_names(const std::filesystem::path& file, int classes);

}  // namespace dusknet
