#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/dusknet/listener.h"
#include "cli/progress.h"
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

/// Prints what a library call says, and goes on past faults. `Base` is Listener, or a capability's own kind of it.
template <class Base = Listener>
class ConsoleListener : public Base {
public:
    void note(const std::string& text) override { cli::note(text); }
    void warn(const Diagnostic& warning) override { cli::warn(warning); }
    void stage(const std::string& text) override { show_status(text); }

    void fault(const Diagnostic& error) override {
        report(error);
        ++faults_;
    }

    /// A bar, and a summary at the end of the pass.
    void progress(size_t done, size_t total) override {
        if (done == 0 || !bar_) bar_.emplace(total);
        if (done > 0) bar_->advance(faults_ > faults_in_bar_);
        faults_in_bar_ = faults_;
        if (done == total) print_aside(bar_->summary());
    }

    size_t faults() const { return faults_; }

private:
    size_t faults_ = 0;
    size_t faults_in_bar_ = 0;
    std::optional<Progress> bar_;
};

}  // namespace dusknet::cli
