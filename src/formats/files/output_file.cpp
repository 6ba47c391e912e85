#include "formats/files/output_file.h"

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
#include "formats/files/input_file.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_pending_bytes = size_t{1} << 16;
constexpr const char* open_files = "/proc/self/fd";

[[noreturn]] void fail_to_write(const fs::path& path, int code) {
    const char* remedy = "choose a place that you can write to";
    if (code == ENOENT) remedy = "create its folder first";
    if (code == EISDIR) remedy = "name a file in it";
    if (code == EMFILE) remedy = "allow more open files, with `ulimit -n`";
    if (code == EFBIG) remedy = "allow larger files with `ulimit -f`, or write to another disk";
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
    refuse_dash(path_);
    std::error_code code;
    for (const fs::path& input : inputs) {
        if (fs::equivalent(path_, input, code)) {
            throw Error({path_.string()}, "is also an input", "choose another name");
        }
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
        // Only a trial: a command may have more outputs than it can hold open.
        create_temporary();
        discard();
        return;
    }
    if (descriptor_ < 0) fail_to_write(path_, errno);
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::write(std::string_view bytes) {
    if (pending_.size() + bytes.size() > most_pending_bytes) send(std::exchange(pending_, {}));
    if (target_.empty() || bytes.size() > most_pending_bytes) return send(bytes);
    pending_ += bytes;
}

int OutputFile::descriptor() {
    if (descriptor_ < 0) create_temporary();
    return descriptor_;
}

void OutputFile::sync() {
    send(std::exchange(pending_, {}));
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_, errno);  // a pipe cannot be synchronised
}

void OutputFile::publish() {
    link_temporary();
    rename_temporary();
    target_.clear();
}

void OutputFile::commit() {
    link_temporary();
    if (close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, errno);
    rename_temporary();
}

/// Sends what is pending, and gives the file a temporary name if it has none.
void OutputFile::link_temporary() {
    send(std::exchange(pending_, {}));
    if (target_.empty() || !temporary_.empty()) return;
    const std::string unnamed = fmt::format("{}/{}", open_files, descriptor_);
    name_temporary(
        [&](const char* name) { return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
}

void OutputFile::rename_temporary() {
    if (!target_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(path_, errno);
    temporary_.clear();
}

void OutputFile::send(std::string_view bytes) {
    const int file = descriptor();
    while (!bytes.empty()) {
        const ssize_t written = ::write(file, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail_to_write(path_, errno);
        if (written > 0) bytes.remove_prefix(written);
    }
}

// A file without a name vanishes with the process, however that ends. Some file systems, such as NFS, have none.
void OutputFile::create_temporary() {
    constexpr int flags = O_WRONLY | O_CLOEXEC;
    if (access(open_files, X_OK) == 0) descriptor_ = open(target_.parent_path().c_str(), flags | O_TMPFILE, 0666);
    if (descriptor_ < 0) {
        name_temporary([&](const char* name) { return descriptor_ = open(name, flags | O_CREAT | O_EXCL, 0666); });
    }
    struct stat replaced {};
    if (stat(target_.c_str(), &replaced) == 0) fchmod(descriptor_, replaced.st_mode & 0777);
}

/// `create` is a system call that fails with EEXIST if the name is taken.
void OutputFile::name_temporary(const std::function<int(const char* name)>& create) {
    for (int attempt = 0; temporary_.empty(); ++attempt) {
        const fs::path name = target_.parent_path() / fmt::format(".dusknet-{}-{}.tmp", getpid(), attempt);
        if (create(name.c_str()) >= 0) {
            temporary_ = name;
        } else if (errno != EEXIST) {
            fail_to_write(path_, errno);
        }
    }
}

void OutputFile::discard() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    if (!temporary_.empty()) unlink(temporary_.c_str());
    temporary_.clear();
}

fs::path real_path(const fs::path& path) {
    std::error_code failure;
    return fs::weakly_canonical(fs::absolute(path), failure);
}

void refuse_dash(const fs::path& output) {
    if (output.empty()) throw Error("an output has an empty name", "give it a name");
    if (output != "-") return;
    throw Error("only the -out of test and demo takes - for stdout", "give this output a name");
}

fs::path create_output_folder(fs::path folder) {
    refuse_dash(folder);
    std::error_code code;
    fs::create_directories(folder, code);
    if (code) fail_to_write(folder, code.value());
    if (access(folder.c_str(), W_OK | X_OK) != 0) fail_to_write(folder, errno);
    return folder;
}

void move_output(const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to, errno);
}

void copy_output(const fs::path& from, const fs::path& to) {
    InputFile original(from, "a file to copy");
    OutputFile copy(to);
    for (std::string piece; !(piece = original.read(most_pending_bytes)).empty();) copy.write(piece);
    copy.commit();
}

}  // namespace dusknet
