#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace dusknet::cli {

std::string version_text();
std::string program_help(std::span<const Command> commands);
std::string command_help(const Command& command);

/// "usage: detector dump CFG WEIGHTS ..."
std::string usage_line(const Command& command);

}  // namespace dusknet::cli
