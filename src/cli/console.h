#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "core/error.h"

namespace dusknet::cli {

/// Whoever was reading stdout has gone, as `head` does. The program stops without a word.
struct ClosedPipe {};

/// Results go to stdout, flushed at once because scripts wait for them. Throws if they cannot be written.
void print(std::string_view text);

/// Everything else goes to stderr.
void print_aside(std::string_view text);

/// If stderr is a terminal, shows a line there until the next text replaces it.
void show_status(std::string_view line);

/// One line on stderr each.
void note(std::string_view text);
void warn(const Diagnostic& warning);
void warn(std::span<const Diagnostic> warnings);
void report(const Diagnostic& error);

/// "Wrote `what` to `where`"
void announce(std::string_view what, const std::filesystem::path& where);

}  // namespace dusknet::cli
