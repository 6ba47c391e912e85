#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shape.h"
#include "formats/cfg/keys.h"

namespace dusknet::cli {

/// A flag as a command declares it. Commands that share a name must agree on whether it takes a value.
struct Flag {
    std::string_view name;   // without dashes
    std::string_view value;  // what the help calls the value; empty for a switch
    std::string_view help;

    std::string spelled() const { return "-" + std::string(name); }
};

/// As `Bounds`, for a number that need not be whole.
struct RealBounds {
    double low = 0;
    double high = 0;
};

/// A command line, taken apart. Each getter gives nothing for a flag that is absent, and throws for a bad value.
struct Arguments {
    std::vector<std::string> operands;
    std::map<std::string, std::vector<std::string>, std::less<>> values;  // by flag name, one for each occurrence
    std::vector<std::string> unknown_flags;

    bool has(const Flag& flag) const { return values.contains(flag.name); }

    /// As in Darknet, the first occurrence counts.
    std::optional<std::string> text(const Flag& flag) const;
    std::string required(const Flag& flag) const;

    std::optional<int> integer(const Flag& flag, Bounds bounds) const;
    std::optional<float> real(const Flag& flag, RealBounds bounds) const;

    /// "3,7"
    std::vector<int> integers(const Flag& flag, Bounds bounds) const;

    /// "0.25,0.5"
    std::vector<float> reals(const Flag& flag, RealBounds bounds) const;

    /// "416" or "640x384"
    std::optional<Size> size(const Flag& flag) const;

    /// "416,640x384"
    std::vector<Size> sizes(const Flag& flag) const;
};

/// Throws, calling the value `name`, unless `text` is a whole number within the bounds.
int to_integer(std::string_view name, std::string_view text, Bounds bounds);

/// Separates `flags`, which take one dash or two and may stand anywhere, from the operands. "--" ends the flags.
Arguments parse_arguments(std::span<const std::string> words, std::span<const Flag> flags);

/// Operands or flags that do not fit the command. It is reported with the command's usage line as its remedy.
class UsageError : public Error {
public:
    using Error::Error;
};

/// Throws unless `operands` has exactly one for each of `names`.
void expect_operands(std::span<const std::string> operands, const std::vector<std::string_view>& names);

}  // namespace dusknet::cli
