#include "formats/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int code) {
    const char* remedy = "choose a place that you can write to";
    if (code == ENOENT) remedy = "create its folder first";
    if (code == EISDIR) remedy = "name a file in it";
    if (code == ENOSPC || code == EDQUOT) remedy = "free some space, or write to another disk";
    throw Error({path.string()}, "cannot be written: " + std::generic_category().message(code), remedy);
}

/// The standard stream that goes to this file, if any. Replacing the file would lose what the stream prints.
std::optional<int> stream_into(const struct stat& file) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        struct stat status {};
        if (fstat(stream, &status) == 0 && status.st_dev == file.st_dev && status.st_ino == file.st_ino) return stream;
    }
    return {};
}

}  // namespace

OutputFile::OutputFile(fs::path path, std::span<const fs::path> inputs) : path_(std::move(path)) {
    if (path_.empty()) throw Error("the name of an output file is empty", "give it a name");
    std::error_code code;
    for (const fs::path& input : inputs) {
        if (fs::equivalent(path_, input, code))
            throw Error({path_.string()}, "is also an input", "choose another name");
    }
    struct stat status {};
    const bool exists = stat(path_.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) fail_to_write(path_, errno);

    if (const std::optional<int> stream = exists ? stream_into(status) : std::nullopt) {
        descriptor_ = fcntl(*stream, F_DUPFD_CLOEXEC, 0);
    } else if (exists && !S_ISREG(status.st_mode)) {
        descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else if (!exists || access(path_.c_str(), W_OK) == 0) {
        target_ = fs::weakly_canonical(fs::absolute(path_), code);
        if (code) fail_to_write(path_, code.value());
        // Only a trial: an interrupted run should leave nothing behind.
        create_temporary();
        discard();
        return;
    }
    if (descriptor_ < 0) fail_to_write(path_, errno);
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::write(std::string_view bytes) {
    if (descriptor_ < 0) create_temporary();
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail_to_write(path_, errno);
        if (written > 0) bytes.remove_prefix(written);
    }
}

void OutputFile::commit() {
    if (descriptor_ < 0) create_temporary();
    if (close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, errno);
    if (!target_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(path_, errno);
    temporary_.clear();
}

void OutputFile::create_temporary() {
    for (int attempt = 0; descriptor_ < 0; ++attempt) {
        const fs::path name = target_.parent_path() / fmt::format(".dusknet-{}-{}.tmp", getpid(), attempt);
        descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor_ >= 0) temporary_ = name;
        if (descriptor_ < 0 && errno != EEXIST) fail_to_write(path_, errno);
    }
    struct stat replaced {};
    if (stat(target_.c_str(), &replaced) == 0) fchmod(descriptor_, replaced.st_mode & 0777);
}

void OutputFile::discard() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    if (!temporary_.empty()) unlink(temporary_.c_str());
    temporary_.clear();
}

void create_output_folder(const fs::path& folder) {
    std::error_code code;
    fs::create_directories(folder, code);
    if (code) fail_to_write(folder, code.value());
    if (access(folder.c_str(), W_OK | X_OK) != 0) fail_to_write(folder, errno);
}

}  // namespace dusknet
