#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/dusknet/detect.h"

// What Darknet's scripts say on a command line, and what they expect to read.

namespace dusknet::darknet {

/// What differs between the names under which Darknet offers `test`.
struct Dialect {
    enum class Lines {
        plain,
        detector,   // a line for each head comes first
        yolo,       // the time in seconds, and each box's best class in the order of the cells
        classifier  // the input size comes first
    };

    std::string_view command = "test";
    std::string_view details;  // for the help
    float threshold = 0.25F;
    std::optional<float> max_overlap;
    int top = 5;
    Lines lines = Lines::plain;
    std::string_view data;                    // gives the names in place of DATA, if it exists and they fit
    std::span<const std::string_view> names;  // stand in for numbers, if there is one for each class
};

/// All but plain `test`.
std::span<const Dialect> test_dialects();

/// What Darknet prints before the lines of each image. After a prompt, it leaves the path a line of its own.
std::string preamble(const Dialect& dialect, const ModelSummary& model);

/// Darknet's scripts pass any of its flags to any command, so a command that does not take one of these ignores it.
struct IgnoredFlag {
    std::string_view name;
    std::string_view value;   // empty for a switch
    std::string_view reason;  // empty if what the flag asks for is always so
};

std::span<const IgnoredFlag> ignored_flags();

/// A command that people may expect, and that this version does not have.
struct AbsentCommand {
    std::string_view name;
    std::string_view remedy;
};

std::span<const AbsentCommand> absent_commands();

}  // namespace dusknet::darknet
