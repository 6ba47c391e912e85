#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cli/arguments.h"

namespace dusknet::cli {

/// All that the program knows of a command. To add one, write a file in commands/ and list it below.
struct Command {
    std::string_view name;  // one word, or two for some of Darknet's spellings
    std::string_view operands;
    std::string_view summary;
    std::string_view details;
    std::string_view example;  // what follows the name
    std::vector<Flag> flags;

    /// Returns whether all went well. A failure that stops the work is thrown instead.
    std::function<bool(const Arguments&)> run;
};

// In the order of the help.
// clang-format off
#define DUSKNET_COMMANDS(COMMAND) \
    COMMAND(test) COMMAND(demo) COMMAND(profile) COMMAND(dump) COMMAND(check) COMMAND(new) \
    COMMAND(pull) COMMAND(train) COMMAND(map) COMMAND(valid) COMMAND(recall) COMMAND(calc_anchors) \
    COMMAND(partial) COMMAND(quantize) COMMAND(import) COMMAND(export) COMMAND(sweep) COMMAND(pareto)
// clang-format on

#define DUSKNET_DECLARE_COMMAND(name) \
    namespace name##_command {        \
        Command describe();           \
    }
DUSKNET_COMMANDS(DUSKNET_DECLARE_COMMAND)
#undef DUSKNET_DECLARE_COMMAND

namespace test_command {
/// `detect`, `yolo test` and the other names under which Darknet offers `test`.
std::vector<Command> spellings();
}  // namespace test_command

}  // namespace dusknet::cli
