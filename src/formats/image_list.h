#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

/// A path as written inside `referrer`: relative to the working directory if something is there, else to the folder of
/// `referrer` or to that folder's parent. Quotes and backslashes from Windows are understood. If nothing is found, the
/// path is returned as written.
std::filesystem::path locate(std::string_view written, const std::filesystem::path& referrer);

/// One path per line, each through `locate`. Blank lines are skipped; a list with no paths is an error.
/// They are strings because a path takes several times the memory.
std::vector<std::string> read_image_list(const std::filesystem::path& file);

}  // namespace dusknet
