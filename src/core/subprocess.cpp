#include "core/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace dusknet {
namespace {

constexpr size_t max_complaint_bytes = 4096;

[[noreturn]] void fail_to_start(const std::string& program, int code) {
    if (code == ENOENT) throw Error(fmt::format("cannot start {}, which is not on the PATH", program), "install it");
    throw Error(fmt::format("cannot start {}: {}", program, std::generic_category().message(code)));
}

void require_started(bool succeeded) {
    if (!succeeded) fail_to_start("another program", errno);
}

/// Ends in a null pointer.
std::vector<char*> environment_with(const char* setting) {
    std::vector<char*> settings;
    for (char** each = environ; *each != nullptr; ++each) settings.push_back(*each);
    if (setting != nullptr && std::getenv(std::string(setting, std::strcspn(setting, "=")).c_str()) == nullptr) {
        settings.push_back(const_cast<char*>(setting));
    }
    settings.push_back(nullptr);
    return settings;
}

}  // namespace

StdioFile adopt(int descriptor, const char* mode) {
    StdioFile file(descriptor < 0 ? nullptr : fdopen(descriptor, mode), std::fclose);
    require_started(file != nullptr);
    return file;
}

StdioFile file_holding(std::string_view bytes) {
    StdioFile file = adopt(memfd_create("stdin", MFD_CLOEXEC), "w+");
    require_started(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                    std::fseek(file.get(), 0, SEEK_SET) == 0);
    return file;
}

Pipe::Pipe(Load load) {
    std::array ends{-1, -1};
    if (load == Load::light) {
        require_started(pipe2(ends.data(), O_CLOEXEC) == 0);
    } else {
        require_started(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
        constexpr int buffer_bytes = 1 << 20;  // only a wish: with less, there are more task switches
        setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));
    }
    reader = adopt(ends[0], "r");
    writer = adopt(ends[1], "w");
}

// Its stderr is a file of a fixed size, which neither makes it wait nor grows for as long as it runs.
Subprocess::Subprocess(std::vector<std::string> words, Wiring wiring)
    : complaints_(adopt(memfd_create("stderr", MFD_CLOEXEC | MFD_ALLOW_SEALING), "w+")) {
    const int complaints = fileno(complaints_.get());
    require_started(ftruncate(complaints, max_complaint_bytes) == 0 &&
                    fcntl(complaints, F_ADD_SEALS, F_SEAL_GROW) == 0);

    std::vector<char*> pointers(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int target = 0;
    FILE* errors = wiring.errors != nullptr ? wiring.errors : complaints_.get();
    for (FILE* stream : {wiring.input, wiring.output, errors, wiring.second_output}) {
        if (stream != nullptr) {
            posix_spawn_file_actions_adddup2(&actions, fileno(stream), target++);
        } else {
            posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
        }
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t interruptions;
    sigemptyset(&interruptions);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&interruptions, signal);
    posix_spawnattr_setsigmask(&attributes, &interruptions);
    if (!wiring.interruptible) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int code = posix_spawnp(&id_, pointers[0], &actions, &attributes, pointers.data(),
                                  environment_with(wiring.setting).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) fail_to_start(words[0], code);
}

Subprocess::~Subprocess() {
    if (id_ != 0) kill(id_, SIGKILL);
    wait();
}

bool Subprocess::wait() {
    if (id_ != 0) waitpid(std::exchange(id_, 0), &status_, 0);
    return status_ == 0;
}

std::string Subprocess::complaint() const {
    std::string text(max_complaint_bytes, '\0');
    if (pread(fileno(complaints_.get()), text.data(), text.size(), 0) < 0) return {};
    return text.substr(0, text.find_first_of(std::string_view("\n\0", 2)));
}

ProgramResult run_program(std::vector<std::string> words, size_t max_output) {
    Pipe pipe;
    Subprocess program(std::move(words), {.output = pipe.writer.get()});
    pipe.writer.reset();

    ProgramResult result{.output = std::string(max_output, '\0')};
    result.output.resize(std::fread(result.output.data(), 1, max_output, pipe.reader.get()));
    pipe.reader.reset();
    result.succeeded = program.wait();
    result.complaint = program.complaint();
    return result;
}

}  // namespace dusknet
