#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

using StdioFile = std::unique_ptr<FILE, int (*)(FILE*)>;

/// Takes over a descriptor that a call has just returned, and throws if that call failed.
StdioFile adopt(int descriptor, const char* mode);

/// A file in memory, to be read from its start. Unlike a pipe, it never makes its writer wait.
StdioFile file_holding(std::string_view bytes);

struct Pipe {
    /// For much data it is a pair of sockets, which moves a byte in half the time.
    enum class Load { light, heavy };

    explicit Pipe(Load load = Load::light);

    StdioFile reader{nullptr, std::fclose};
    StdioFile writer{nullptr, std::fclose};
};

/// A program from the PATH, started with no shell.
class Subprocess {
public:
    /// A null stream is /dev/null.
    struct Wiring {
        FILE* input = nullptr;
        FILE* output = nullptr;
        FILE* second_output = nullptr;  // its descriptor 3
        FILE* errors = nullptr;         // if null, they are kept for `complaint`
        const char* setting = nullptr;  // "NAME=value", for its environment unless that has the name
        bool interruptible = true;      // otherwise it is deaf to Ctrl-C, SIGTERM and a hang-up
    };

    /// Throws if it cannot be started.
    Subprocess(std::vector<std::string> words, Wiring wiring);

    /// Kills it, unless it has been waited for.
    ~Subprocess();
    Subprocess(const Subprocess&) = delete;
    Subprocess& operator=(const Subprocess&) = delete;

    /// Waits for its end, and returns whether it succeeded.
    bool wait();

    /// The first line on its stderr.
    std::string complaint() const;

private:
    StdioFile complaints_;
    pid_t id_ = 0;
    int status_ = -1;
};

struct ProgramResult {
    bool succeeded = false;
    std::string output;
    std::string complaint;  // the first line on its stderr
};

/// Runs a program from the PATH, with no shell. Its output is cut off after `max_output` bytes.
/// Throws if it cannot be started.
ProgramResult run_program(std::vector<std::string> words, size_t max_output);

}  // namespace dusknet
