#pragma once

#include <span>
#include <string>

namespace dusknet::cli {

/// Finds the command that `words` ask for and runs it. Returns whether all went well.
bool dispatch(std::span<const std::string> words);

}  // namespace dusknet::cli
