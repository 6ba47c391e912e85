#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.h"

namespace dusknet::cli {

/// Darknet's scripts pass any of its flags to any command, so a command that does not take one of these ignores it.
/// `help` is the reason to give, or empty if what the flag asks for is always so.
std::span<const Flag> darknet_flags();

/// A command that people may expect, and that this version does not have.
struct AbsentCommand {
    std::string_view name;
    std::string_view remedy;
};

std::span<const AbsentCommand> absent_commands();

}  // namespace dusknet::cli
